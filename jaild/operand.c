#include "jaild/operand.h"

int operand_parse(const char *text, struct operand *out, struct fault *fault)
{
	struct bytes rest = bytes_of(text);
	*out = (struct operand){ 0 };
	if (bytes_drop_prefix(&rest, "unix:") && rest.len)
		out->path = (const char *)rest.at;
	else if (!destination_parse(bytes_trim(bytes_of(text)), 0, &out->to))
		return fault_set(fault, 0, "localhost:5432, example.com:443, [::1]:6379 or unix:/run/app.sock",
		                 "'%s' is not HOST:PORT or unix:PATH", text);
	return 0;
}
