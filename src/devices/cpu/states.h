// What each sequence keeps beside its KV pages: recurrent state, and the rings of sliding windows.
#pragma once

#include <vector>

#include "devices/cpu/kv_cache.h"

namespace dtrans::cpu {

class States {
 public:
  /// Memory is taken only as states come into use.
  States(const compiler::Program& program, std::size_t count, std::size_t pass_rows);

  /// An operation's floats in state 0. Each later state's are `stride` floats further on.
  [[nodiscard]] float* of(std::size_t operation) const {
    return memory_.at<float>(operation_starts_[operation]);
  }
  [[nodiscard]] std::size_t stride() const { return bytes_ / sizeof(float); }

  /// For a cache that slides.
  [[nodiscard]] KvHead head(std::size_t state, std::size_t cache, std::size_t head) const;

  void copy(std::size_t from, std::size_t to) const;

 private:
  struct Ring {
    std::size_t start = 0;
    KvHead first_head = {};
    std::vector<engine::Page> places = {};  // Where each block of the context lies in the ring.
  };

  std::vector<std::size_t> operation_starts_;
  std::vector<Ring> rings_;  // By cache.
  std::size_t bytes_ = 0;    // The size of one state.
  Pages memory_;
};

}  // namespace dtrans::cpu
