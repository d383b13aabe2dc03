// Tensor parallelism: which of each operation's results one card of a ring makes.
//
// A matmul needs all its inputs, so those are dealt out among the cards and all-gathered. From
// there backwards, a card makes just what its own share needs. Whatever several cards need, such as
// a KV head or a router's scores, each of them makes. So no sum changes its order.
#pragma once

#include <vector>

#include "fpga/backend/dataflow.h"

namespace dtrans::backend {

inline constexpr std::size_t kMostRingCards = 32;

struct RingPlace {
  std::size_t index = 0;
  std::size_t cards = 1;
};

/// A range of blocks, or of heads.
struct Span {
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] std::size_t end() const { return first + count; }
  bool operator==(const Span&) const = default;
};

/// Query heads, with the KV heads that they read; or the delta rule's value heads, with their key
/// heads. They are whole groups, or else part of one.
struct Heads {
  Span own;
  Span shared;

  [[nodiscard]] std::size_t group() const {
    return shared.count == 0 ? 1 : own.count / shared.count;
  }
};

class Shares {
 public:
  /// The program and the dataflow must outlive it.
  Shares(const compiler::Program& program, const Dataflow& dataflow, RingPlace place);

  [[nodiscard]] std::size_t cards() const { return place_.cards; }

  /// The dataflow's, each cut to this card's blocks, which may be none. An expert's are those of
  /// the first that is chosen.
  [[nodiscard]] const std::vector<Segment>& segments_of(std::size_t operation) const {
    return segments_[operation];
  }

  /// The least that holds all of those.
  [[nodiscard]] Span blocks_of(std::size_t operation) const;

  [[nodiscard]] Heads heads_of(std::size_t operation) const { return heads_[operation]; }

  /// The blocks of the residual stream that this card keeps.
  [[nodiscard]] Span residual() const { return residual_; }
  [[nodiscard]] bool splits_residual() const { return splits_residual_; }

  /// Whether the other cards have the rest of a segment, for the next matmul.
  [[nodiscard]] bool is_gathered(std::size_t operation, const Segment& segment) const;

 private:
  using Marks = std::vector<bool>;

  [[nodiscard]] Span dealt(std::size_t operation, const Segment& segment) const;
  [[nodiscard]] Span own_part(std::size_t operation, const Segment& segment) const;
  void take_heads(std::size_t operation);
  void need_sources(std::size_t operation);
  void need(compiler::BufferId buffer, std::size_t first_value, Span blocks);

  const compiler::Program& program_;
  RingPlace place_;
  bool splits_residual_;
  Span residual_;
  std::vector<std::vector<Segment>> segments_;
  std::vector<Heads> heads_;
  std::vector<Marks> needed_;  // For each buffer, the blocks that later operations read.
};

}  // namespace dtrans::backend
