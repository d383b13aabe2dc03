// The tokens of one sequence on a device: checked, cut into passes and counted.
#pragma once

#include <memory>
#include <span>

#include "base/support/counting.h"
#include "compiler/ir/program.h"
#include "dtrans/session.h"
#include "engine/device.h"

namespace dtrans::engine {

/// Throws unless there are some, all are in the vocabulary, and they fit from `position` on.
void require_feedable(const compiler::Program& program, std::size_t position,
                      std::span<const Token> tokens);
void require_in_vocabulary(const compiler::Program& program, std::span<const Token> tokens);

class Sequence {
 public:
  /// `program` must outlive the sequence.
  Sequence(const compiler::Program& program, std::unique_ptr<Device> device)
      : program_(program), device_(std::move(device)) {}

  std::span<const float> feed(std::span<const Token> tokens, const Monitor& monitor);
  void feed_each(std::span<const Token> tokens, const Session::LogitsCallback& on_logits,
                 const Monitor& monitor);
  void rewind(std::size_t position);

  [[nodiscard]] const compiler::Program& program() const { return program_; }
  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] std::size_t context() const { return program_.context; }

 private:
  void run(std::span<const Token> tokens, std::size_t first_wanted,
           const Session::LogitsCallback& on_logits, const Monitor& monitor);

  const compiler::Program& program_;
  std::unique_ptr<Device> device_;
  std::size_t position_ = 0;
};

}  // namespace dtrans::engine
