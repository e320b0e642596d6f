#include "injector/pipeline/body_digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace retrial {

struct BodyDigest::State {
  XXH3_state_t hash;
};

void BodyDigest::Update(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!state_) {
    state_ = std::make_shared<State>();
    XXH3_64bits_reset(&state_->hash);
  }
  XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size());
  size_ += bytes.size();
}

uint64_t BodyDigest::ComputeHash() const { return XXH3_64bits_digest(&state_->hash); }

}  // namespace retrial
