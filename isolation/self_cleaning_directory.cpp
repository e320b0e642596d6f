#include "isolation/self_cleaning_directory.h"

#include "isolation/descriptor_passing.h"

namespace retrial {

SelfCleaningDirectory::SelfCleaningDirectory()
    : cleanup_process_([this](int socket_descriptor) {
        ReceiveDescriptor(socket_descriptor);  // Nothing is sent, so this waits for end of stream.
        RemoveTree(path());
      }) {}

}  // namespace retrial
