#include "injector/rules/rule_index.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <random>

namespace retrial::test {
namespace {

TEST(RuleIndex, ReturnsEveryMatchingRule) {
  std::mt19937 random(2);
  const auto pick_random = [&](const std::vector<std::string>& choices) {
    return choices[random() % choices.size()];
  };
  std::string rules = "[";
  for (int index = 0; index < 150; ++index) {
    rules += std::format("{{match: {{{}{}}}, script: [ok]}},",
                         pick_random({"path: /a", "path: /a/*", "path: /**/b", "path: /",
                                      "path_regex: 'b$'", "method: GET"}),
                         pick_random({"", ", host: 'x*'", ", host: 127.0.0.1", ", query: {q: 1}",
                                      ", headers: {h: 'v?'}", ", body: {f: 7}", ", operation: 'm*'",
                                      std::format(", query: {{n: {}}}", index % 20)}));
  }
  const Scenario scenario = ReadScenario(Yaml::Parse("rules: " + rules + "]", "test.yaml"));
  RuleIndex index(scenario.rules);
  size_t candidate_count = 0;
  for (int round = 0; round < 300; ++round) {
    Request request{
        .method = "GET", .host = pick_random({"", "xy"}), .body = pick_random({"", R"({"f":7})"})};
    request.headers = {{"h", "w"}, {"h", pick_random({"v1", "v"})}};
    request.SetTarget(pick_random({"/", "/a", "/a/", "/a/b", "/c/b"}) +
                      pick_random({"", "?q=1", "?q=2&q=1&n=3"}));
    const std::string operation = pick_random({"", "model"});
    const std::vector<int>& candidates = index.FindCandidates(request, operation);
    ASSERT_TRUE(std::ranges::is_sorted(candidates));
    candidate_count += candidates.size();
    for (int rule = 0; rule < std::ssize(scenario.rules); ++rule) {
      if (!scenario.rules[rule].match.MatchesRequest(request, operation)) continue;
      ASSERT_TRUE(std::ranges::binary_search(candidates, rule)) << rule << " " << request.target;
    }
  }
  EXPECT_LT(candidate_count, 300 * scenario.rules.size() * 3 / 4);
}

}  // namespace
}  // namespace retrial::test
