#include "journal/journal.h"

#include <gmock/gmock.h>

#include <boost/mp11/algorithm.hpp>
#include <format>
#include <random>

#include "base/errors.h"
#include "base/text.h"
#include "journal/codec.h"

namespace retrial {
namespace {

std::string MakeArbitraryBytes(std::mt19937_64& random) {
  constexpr std::string_view kPieces[] = {"\"",      "\\",   "\n",
                                          "é",       "😀",   "\xed\xa0\x80",
                                          "\xc3",    "\x7f", "sixteen plain bytes or more",
                                          "\\u0000", ",",    "}"};
  std::string bytes;
  for (size_t count = random() % 12; count > 0; --count) {
    if (random() % 3 == 0) bytes += static_cast<char>(random());
    bytes += kPieces[random() % std::size(kPieces)];
  }
  return bytes;
}

/// Sets `value` randomly, and `expected` to the result of writing and reading it.
template <typename T>
void MakeArbitraryValue(std::mt19937_64& random, T& value, T& expected) {
  if constexpr (std::same_as<T, std::string>) {
    expected = EscapeInvalidUtf8(value = MakeArbitraryBytes(random));
  } else if constexpr (std::same_as<T, bool>) {
    expected = value = random() % 2 == 0;
  } else if constexpr (std::integral<T> || std::same_as<T, Duration>) {
    expected = value = T(static_cast<int64_t>(random()) >> random() % 64);
  } else if constexpr (std::same_as<T, WallTime>) {
    expected = value = WallTime(Duration(random() >> 1));
  } else if constexpr (WireEnum<T>) {
    expected = value = static_cast<T>(random() % ListWireNames<T>().size());
  } else if constexpr (WireStruct<T>) {
    ForEachMember<T>([&](auto member) {
      MakeArbitraryValue(random, value.*member.kPointer, expected.*member.kPointer);
    });
  } else if constexpr (requires { value.has_value(); }) {
    if (random() % 2 == 0) MakeArbitraryValue(random, value.emplace(), expected.emplace());
  } else if constexpr (requires { value.second; }) {
    MakeArbitraryValue(random, value.first, expected.first);
    MakeArbitraryValue(random, value.second, expected.second);
  } else {
    while (random() % 3 != 0)
      MakeArbitraryValue(random, value.emplace_back(), expected.emplace_back());
  }
}

class JournalFile : public testing::Test {
 protected:
  std::vector<Event> ReadEvents() const {
    std::vector<Event> events;
    ReadJournal(path, [&](const Event& event) { events.push_back(event); });
    return events;
  }

  std::string GetDiagnostic(std::string_view text) const {
    WriteFile(path, text);
    try {
      ReadEvents();
    } catch (const ConfigError& error) {
      return error.FormatDiagnostic();
    }
    return "";
  }

  TemporaryDirectory directory;
  Path path = directory.path() / "journal.jsonl";
};

TEST_F(JournalFile, RoundTripsArbitraryBytes) {
  std::mt19937_64 random(5);
  JournalWriter writer(CreateFile(path));
  std::vector<Event> expected = {TrialStarted{.format = kFormatVersion}};
  writer.Write(expected.front());
  for (int round = 0; round < 100; ++round) {
    boost::mp11::mp_for_each<Event>([&](auto event) {
      auto read_back = event;
      MakeArbitraryValue(random, event, read_back);
      writer.Write(event);
      expected.emplace_back(read_back);
    });
  }
  writer.Flush();
  const std::vector<Event> events = ReadEvents();
  ASSERT_EQ(events.size(), expected.size());
  for (size_t index = 0; index < events.size(); ++index) {
    ASSERT_TRUE(events[index] == expected[index]) << index;
  }
}

TEST_F(JournalFile, IsReadableWhenTruncatedAtAnyOffset) {
  std::string text;
  for (const AttemptId id : {1, 2, 3}) AppendEventLine(text, Attempt{.id = id});
  for (size_t size = 0; size <= text.size(); size += 7) {
    const std::string prefix = text.substr(0, size);
    WriteFile(path, prefix);
    ASSERT_EQ(std::ssize(ReadEvents()), std::ranges::count(prefix, '\n'));
  }
}

TEST_F(JournalFile, ReportsCorruptLineNumber) {
  const std::string valid_line = "{\"event\":\"mark\",\"at\":1}\n";
  for (const std::string invalid_line :
       {"{", "[]", R"({"event":"other"})", R"({"event":"mark","at":"x"})"}) {
    EXPECT_THAT(GetDiagnostic(std::format("{0}{1}\n{0}", valid_line, invalid_line)),
                testing::HasSubstr("journal.jsonl:2:1: error: this line is not a journal event"));
  }
  EXPECT_THAT(GetDiagnostic("{\"format\":99}\n"), testing::HasSubstr("this is format 99"));
}

TEST(JournalLine, RoundTripsTextOfAnyLengthThroughBoostJson) {
  std::mt19937 random(3);
  for (int round = 0; round < 5000; ++round) {
    std::string text(round % 70, ' ');
    for (char& byte : text) byte = "\"\\\n\x01 abcdefgh"[random() % (2 + round % 12)];
    ASSERT_EQ(std::string_view(boost::json::parse(ToJson(text)).as_string()), text);
  }
}

TEST(JournalLine, OmitsEmptyMembersAndEscapesInvalidUtf8) {
  std::string line;
  AppendEventLine(line, TimelineEvent{.at = 5ms, .text = "\"é\"\n\x01\xff"});
  EXPECT_EQ(line, R"({"event":"mark","at":5000,"kind":"note","text":"\"é\"\n\u0001\\xff"})"
                  "\n");
}

}  // namespace
}  // namespace retrial
