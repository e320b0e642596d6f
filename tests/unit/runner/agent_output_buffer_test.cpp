#include "runner/trial/agent_output_buffer.h"

#include <gmock/gmock.h>

namespace retrial {
namespace {

TEST(AgentOutputBuffer, KeepsHeadAndTailOfALineWithoutNewlines) {
  AgentOutputBuffer output;
  output.Append("first ");
  for (int index = 0; index < 100'000; ++index) output.Append("progress\r");
  output.Append("last\n");
  const std::string text = output.GetRedactedText(Redactor());
  EXPECT_TRUE(text.starts_with("first progress"));
  EXPECT_TRUE(text.contains(" bytes left out]\n"));
  EXPECT_NEAR(text.size(), 2 * AgentOutputBuffer::kMaxPartSize, 2048);
  EXPECT_EQ(GetLastLines(text, 1), "last");
}

TEST(AgentOutputBuffer, MasksSecretsThatCrossEitherCut) {
  const std::string secret(3000, 'Z');
  Redactor redactor;
  redactor.RegisterSecret(secret);
  const std::string padding(AgentOutputBuffer::kMaxPartSize - 2000, ' ');
  AgentOutputBuffer output;
  output.Append(padding + secret + std::string(500'000, ' ') + secret + padding);
  const std::string text = output.GetRedactedText(redactor);
  EXPECT_FALSE(text.contains('Z'));
  EXPECT_NE(text.find("[secret:"), text.rfind("[secret:"));
}

}  // namespace
}  // namespace retrial
