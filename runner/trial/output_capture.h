#pragma once

#include "base/file_descriptor.h"
#include "net/event_loop.h"
#include "runner/trial/agent_output_buffer.h"

namespace retrial {

/// Reads the standard output and error of a trial's commands from one pipe while `loop` runs.
class OutputCapture {
 public:
  explicit OutputCapture(EventLoop& loop);

  int write_descriptor() const { return write_end_.get(); }

  /// Drains the pipe and returns the redacted output. Call it after the last writer has exited.
  std::string ReadRedactedText(const Redactor& redactor);

 private:
  /// Returns the number of bytes read, which is 0 if the pipe is empty.
  size_t ReadChunk();

  FileDescriptor read_end_;
  FileDescriptor write_end_;
  AgentOutputBuffer buffer_;
};

}  // namespace retrial
