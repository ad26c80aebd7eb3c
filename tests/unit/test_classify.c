#include "policy/classify.h"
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
	assert_class("127.0.0.1 127.255.255.255 ::1 0.0.0.0 0.1.2.3 ::", CLASS_RESTRICTED);
	assert_class("169.254.0.0 169.254.255.255 fe80::1 febf::1", CLASS_RESTRICTED);
	assert_class("224.0.0.1 239.255.255.255 255.255.255.255 ff02::1", CLASS_RESTRICTED);
}
END_TEST

START_TEST(cloud_metadata_is_refused_even_inside_a_private_range)
{
	assert_class("169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 fd00:ec2::254 fd20:ce::254",
	             CLASS_RESTRICTED);
	assert_class("fd00:c1::a9fe:a9fe fd00:42::42 fd00:a9fe:a9fe::1 fd00:100::100:200", CLASS_RESTRICTED);
	assert_class("fd00:c1::a9fe:a9ff fd00:42::43 fd00:a9fe:a9fe::2 fd00:100::100:201", CLASS_PRIVATE);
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

START_TEST(what_iana_marks_as_not_globally_reachable_is_private_unless_it_is_for_documentation)
{
	assert_class("192.0.0.0 192.0.0.8 192.0.0.170 192.0.0.171 192.88.99.2 100:: 100::1:ffff:ffff:ffff:ffff",
	             CLASS_PRIVATE);
	assert_class("2001:1:: 2001:1::4 2001:2::1 2001:10::1 2001:40:: 2001:1ff:ffff:: 5f00:: 5f00:ffff::",
	             CLASS_PRIVATE);
	assert_class("192.31.196.1 192.52.193.1 192.88.99.1 192.175.48.1 100:0:0:2:: 2001:200:: 5f01::", CLASS_PUBLIC);
	assert_class("2001:1::1 2001:1::2 2001:1::3 2001:3::1 2001:4:112::1 2001:20::1 2001:3f::1 2620:4f:8000::1",
	             CLASS_PUBLIC);
	assert_class("192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1 2001::3fff:fdfe", CLASS_PUBLIC);
}
END_TEST

START_TEST(ipv4_keeps_its_class_inside_ipv6)
{
	assert_class("::ffff:169.254.169.254 ::169.254.169.254 ::ffff:0:169.254.169.254", CLASS_RESTRICTED);
	assert_class("64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe:: 2001::5601:5601", CLASS_RESTRICTED);
	assert_class("64:ff9b::10.0.0.1 2002:a00:1:: 64:ff9b:1::192.0.2.7", CLASS_PRIVATE);
	assert_class("64:ff9b::192.0.2.7 2002:c000:207:: 2001:db8::a9fe:a9fe", CLASS_PUBLIC);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, loopback_unspecified_link_local_and_multicast_are_refused);
	tcase_add_test(tests, cloud_metadata_is_refused_even_inside_a_private_range);
	tcase_add_test(tests, private_ranges_end_where_they_should);
	tcase_add_test(tests, what_iana_marks_as_not_globally_reachable_is_private_unless_it_is_for_documentation);
	tcase_add_test(tests, ipv4_keeps_its_class_inside_ipv6);
}
