#include "runner/trial/output_capture.h"

#include <fcntl.h>

#include <array>

#include "base/errors.h"

namespace retrial {

OutputCapture::OutputCapture(EventLoop& loop) {
  std::array<int, 2> descriptors;
  CheckSyscall(pipe2(descriptors.data(), O_CLOEXEC), "opening a pipe");
  read_end_ = FileDescriptor(descriptors[0]);
  write_end_ = FileDescriptor(descriptors[1]);
  fcntl(read_end_.get(), F_SETFL, O_NONBLOCK);
  loop.WatchDescriptor(read_end_.get(), [this] { ReadChunk(); });
}

size_t OutputCapture::ReadChunk() {
  std::array<char, 64 << 10> chunk;
  const ssize_t byte_count = read(read_end_.get(), chunk.data(), chunk.size());
  if (byte_count <= 0) return 0;
  buffer_.Append({chunk.data(), static_cast<size_t>(byte_count)});
  return byte_count;
}

std::string OutputCapture::ReadRedactedText(const Redactor& redactor) {
  while (ReadChunk() > 0) continue;
  return buffer_.GetRedactedText(redactor);
}

}  // namespace retrial
