#include <gtest/gtest.h>

#include <random>

#include "isolation/network/allow_list.h"
#include "isolation/network/name_table.h"

namespace retrial {
namespace {

using namespace std::string_literals;

IpAddress ParseAddress(const std::string& text) { return IpAddress::Parse(text).value(); }

const std::string kQueryHeader = "\x12\x34\x01\0\0\x01\0\0\0\0\0\0"s;
const std::string kQueryName = "\3Api\4test\0"s;
const std::string kAddressQuery = kQueryHeader + kQueryName + "\0\x01\0\x01"s;

TEST(Endpoint, RoundTripsThroughBothAddressFamilies) {
  const Endpoint v4{ParseAddress("192.0.2.1"), 443};
  EXPECT_EQ(Endpoint::FromSocketAddress(v4.ToSocketAddress(AF_INET)), v4);
  EXPECT_EQ(Endpoint::FromSocketAddress(v4.ToSocketAddress(AF_INET6)), v4);
  EXPECT_EQ(v4.ToString(), "192.0.2.1:443");
  EXPECT_EQ((Endpoint{ParseAddress("2001:db8::1"), 80}).ToString(), "[2001:db8::1]:80");
}

TEST(IpAddress, RecognizesEveryLocalNotation) {
  for (const char* text : {"127.0.0.1", "127.9.9.9", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1"}) {
    EXPECT_TRUE(ParseAddress(text).IsLocal()) << text;
  }
  for (const char* text : {"128.0.0.1", "192.0.2.1", "::2", "2001:db8::7f00:1"}) {
    EXPECT_FALSE(ParseAddress(text).IsLocal()) << text;
  }
}

TEST(NameTable, AssignsAnAddressThatMapsBackToTheName) {
  NameTable names("", "box");
  EXPECT_TRUE(names.AnswerQuery(kAddressQuery).value().ends_with("\xC6\x12\0\x01"s));
  EXPECT_EQ(names.FindHostName(ParseAddress("198.18.0.1")), "api.test");
  EXPECT_EQ(names.GetOrAssignAddress("other.test"), ParseAddress("198.18.0.2"));
  EXPECT_EQ(names.GetOrAssignAddress("box"), IpAddress::GetLoopback());
}

TEST(NameTable, ReturnsNoRecordsForOtherQueryTypes) {
  const std::string query = kQueryHeader + kQueryName + "\0\x1c\0\x01"s;
  EXPECT_EQ(NameTable("", "box").AnswerQuery(query).value().size(), query.size());
}

TEST(NameTable, ParsesTheHostsFile) {
  const NameTable names(
      "127.0.0.1 localhost\r\n# 192.0.2.1 old\n192.0.2.2\tDb.test db\r\n"
      "192.0.2.3 box.test box\nnonsense here\n",
      "box");
  EXPECT_EQ(names.FindHostName(ParseAddress("192.0.2.2")), "db.test");
  EXPECT_EQ(names.FindHostName(ParseAddress("192.0.2.1")), std::nullopt);
  EXPECT_EQ(names.FindHostName(IpAddress::GetLoopback()), std::nullopt);
  EXPECT_TRUE(names.IsLocalHostAddress(ParseAddress("192.0.2.3")));
}

TEST(NameTable, IgnoresACorruptQueryOrEchoesItsId) {
  NameTable names("", "box");
  for (size_t size = 0; size < kAddressQuery.size(); ++size) {
    EXPECT_EQ(names.AnswerQuery(kAddressQuery.substr(0, size)), std::nullopt) << size;
  }
  std::mt19937 random(1);
  for (int iteration = 0; iteration < 5000; ++iteration) {
    std::string query = kAddressQuery;
    query[random() % query.size()] = static_cast<char>(random());
    const auto response = names.AnswerQuery(query);
    EXPECT_TRUE(!response || response->starts_with(query.substr(0, 2)));
  }
}

TEST(AllowedService, MatchesItsHostAndPortOnly) {
  const AllowedService database{"db", 5432, {ParseAddress("192.0.2.5")}};
  const IpAddress synthetic = ParseAddress("198.18.0.1");
  EXPECT_TRUE(database.Matches({ParseAddress("192.0.2.5"), 5432}, std::nullopt));
  EXPECT_TRUE(database.Matches({synthetic, 5432}, "db"));
  EXPECT_TRUE(database.Matches({synthetic, 5432}, "db.search.test"));
  EXPECT_FALSE(database.Matches({synthetic, 5432}, "db2"));
  EXPECT_FALSE(database.Matches({synthetic, 443}, "db"));
  EXPECT_FALSE(database.Matches({IpAddress::GetLoopback(), 5432}, std::nullopt));
}

}  // namespace
}  // namespace retrial
