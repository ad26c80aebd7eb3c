#include "nsbridge/policy/classify.h"
#include "tests/unit/unit.h"

static void assert_class(const char *addresses, enum address_class class)
{
	struct bytes rest = bytes_of(addresses);
	for (struct bytes word; bytes_word(&rest, " ", &word);) {
		char text[ADDRESS_TEXT_MAX];
		ck_assert(bytes_copy(word, text, sizeof(text)));
		struct address address = address_of(text);
		ck_assert_msg(classify(&address) == class, "%s is of class %d", text, classify(&address));
	}
}

START_TEST(loopback_unspecified_link_local_and_multicast_are_refused)
{
	assert_class("127.0.0.1 127.255.255.255 ::1 0.0.0.0 0.1.2.3 ::", CLASS_REFUSED);
	assert_class("169.254.0.0 169.254.255.255 fe80::1 febf::1", CLASS_REFUSED);
	assert_class("224.0.0.1 239.255.255.255 255.255.255.255 ff02::1", CLASS_REFUSED);
}
END_TEST

START_TEST(cloud_metadata_is_refused_even_inside_a_private_range)
{
	assert_class("169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd20:ce::254",
	             CLASS_REFUSED);
	assert_class("100.100.100.201 192.0.0.193 fd00:ec3::254 fd20:ce::255", CLASS_PRIVATE);
}
END_TEST

START_TEST(private_ranges_end_where_they_should)
{
	assert_class("10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255", CLASS_PRIVATE);
	assert_class("100.64.0.0 100.127.255.255 198.18.0.0 198.19.255.255 240.0.0.0 fc00:: fec0::1", CLASS_PRIVATE);
	assert_class("9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 192.169.0.0 100.128.0.0", CLASS_PUBLIC);
	assert_class("169.253.255.255 169.255.0.0 198.20.0.0 223.255.255.255 192.0.2.7 2001:db8::1", CLASS_PUBLIC);
}
END_TEST

START_TEST(ipv4_keeps_its_class_inside_ipv6)
{
	assert_class("::ffff:169.254.169.254 ::169.254.169.254 ::ffff:0:169.254.169.254", CLASS_REFUSED);
	assert_class("64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe:: 2001::5601:5601", CLASS_REFUSED);
	assert_class("64:ff9b::10.0.0.1 2002:a00:1:: 64:ff9b:1::192.0.2.7", CLASS_PRIVATE);
	assert_class("64:ff9b::192.0.2.7 2002:c000:207:: 2001:db8::a9fe:a9fe", CLASS_PUBLIC);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, loopback_unspecified_link_local_and_multicast_are_refused);
	tcase_add_test(tests, cloud_metadata_is_refused_even_inside_a_private_range);
	tcase_add_test(tests, private_ranges_end_where_they_should);
	tcase_add_test(tests, ipv4_keeps_its_class_inside_ipv6);
}
