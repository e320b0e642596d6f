#include "base/duration.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/support/case_name.h"

namespace retrial {
namespace {

struct DurationCase {
  const char* name;
  std::string_view text;
  Duration duration;
};

using ParseDurationTest = testing::TestWithParam<DurationCase>;

TEST_P(ParseDurationTest, ReturnsDuration) {
  EXPECT_EQ(ParseDuration(GetParam().text), GetParam().duration);
}

const DurationCase kParseCases[] = {
    {"Seconds", "7s", 7s},
    {"SpaceBeforeUnit", "7 s", 7s},
    {"Compound", "1m30s", 90s},
    {"CompoundWithSpace", "1m 30s", 90s},
    {"Milliseconds", "250ms", 250ms},
    {"FractionWithLongUnit", "1.5 minutes", 90s},
    {"PaddedAndCapitalized", " 2 Hours ", 2h},
    {"Zero", "0s", 0s},
    {"LeadingPoint", ".5s", 500ms},
};
INSTANTIATE_TEST_SUITE_P(Forms, ParseDurationTest, testing::ValuesIn(kParseCases),
                         test::kGetCaseName);

TEST(Duration, RejectsAmbiguousAndOutOfRangeText) {
  for (const auto* text :
       {"", "7", "s", "-1s", "1,5s", "1m30", "infs", "nans", "7 weeks", "400d"}) {
    EXPECT_EQ(ParseDuration(text), std::nullopt) << text;
  }
}

using FormatDurationTest = testing::TestWithParam<DurationCase>;

TEST_P(FormatDurationTest, RoundsForDisplay) {
  EXPECT_EQ(FormatDuration(GetParam().duration), GetParam().text);
}

const DurationCase kFormatCases[] = {
    {"Zero", "0s", 0s},
    {"Milliseconds", "12ms", 12400us},
    {"Tenths", "0.4s", 400ms},
    {"Hundredths", "1.95s", 1949ms},
    {"Seconds", "130s", 130s},
    {"Minutes", "11m", 11min},
    {"MinutesAndSeconds", "10m1s", 601s},
    {"HoursAndMinutes", "1h5m", 65min},
    {"Hours", "2h", 2h},
};
INSTANTIATE_TEST_SUITE_P(Ranges, FormatDurationTest, testing::ValuesIn(kFormatCases),
                         test::kGetCaseName);

TEST(Duration, RoundTripsWithinRoundingError) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const Duration duration(random() % (int64_t{1} << (10 + random() % 26)));
    const auto parsed = ParseDuration(FormatDuration(duration));
    ASSERT_TRUE(parsed) << FormatDuration(duration);
    EXPECT_LE(std::chrono::abs(*parsed - duration), 500us + duration / 20);
  }
}

}  // namespace
}  // namespace retrial
