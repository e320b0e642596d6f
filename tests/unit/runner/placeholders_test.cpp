#include "runner/placeholders.h"

#include <gtest/gtest.h>

namespace retrial {
namespace {

TEST(Placeholders, AreReplacedWithTheirValues) {
  const PlaceholderValues values{"http://mock", "http://alerts", "/dlq", "/state", 8080};
  EXPECT_EQ(ExpandPlaceholders("{url}/a {url}/b {alert_url} {dlq_dir} {state_dir} :{port}", values),
            "http://mock/a http://mock/b http://alerts /dlq /state :8080");
}

TEST(Placeholders, UnsetPortAndUnknownNamesAreKept) {
  EXPECT_EQ(ExpandPlaceholders("{port} {host} {}", {}), "{port} {host} {}");
}

TEST(Placeholders, AreFoundInCommandAndVariableValues) {
  EXPECT_TRUE(UsesPlaceholder({.command = {"job", "--port={port}"}}, kPortPlaceholder));
  EXPECT_TRUE(UsesPlaceholder({.environment = {{"API", "{url}/v1"}}}, kUrlPlaceholder));
  EXPECT_FALSE(UsesPlaceholder({.environment = {{"API", "{alert_url}"}}}, kUrlPlaceholder));
}

}  // namespace
}  // namespace retrial
