#include "common/slots.h"

#include <stddef.h>

uint32_t slots_add(struct slots *slots, void *item)
{
	if (slots->count == SLOTS_MAX)
		return 0;
	uint32_t index = slots->first_free ? slots->first_free - 1 : slots->fresh++;
	slots->first_free = slots->table[index].next_free;
	slots->serial = slots->serial % (UINT32_MAX / SLOTS_MAX) + 1;
	slots->count++;
	slots->table[index].item = item;
	slots->table[index].id = slots->serial * SLOTS_MAX + index;
	return slots->table[index].id;
}

void *slots_find(const struct slots *slots, uint32_t id)
{
	return slots->table[id % SLOTS_MAX].id == id ? slots->table[id % SLOTS_MAX].item : NULL;
}

void slots_remove(struct slots *slots, uint32_t id)
{
	if (!slots_find(slots, id))
		return;
	uint32_t index = id % SLOTS_MAX;
	slots->table[index].item = NULL;
	slots->table[index].next_free = slots->first_free;
	slots->first_free = index + 1;
	slots->count--;
}
