// The tokens of one sequence on a device: checked, cut into passes and counted.
#pragma once

#include <memory>
#include <span>

#include "compiler/program.h"
#include "dtrans/session.h"
#include "runtime/device.h"
#include "support/counting.h"

namespace dtrans::runtime {

class Sequence {
 public:
  /// `program` must outlive the sequence.
  Sequence(const compiler::Program& program, std::unique_ptr<Device> device)
      : program_(program), device_(std::move(device)) {}

  std::span<const float> feed(std::span<const Token> tokens, const Monitor& monitor);
  void feed_each(std::span<const Token> tokens, const Session::LogitsCallback& on_logits,
                 const Monitor& monitor);
  void rewind(std::size_t position);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] std::size_t context() const { return program_.context; }

  /// Throws unless there are some, all are in the vocabulary, and they fit the context.
  void require_feedable(std::span<const Token> tokens) const;
  void require_in_vocabulary(std::span<const Token> tokens) const;

 private:
  void run(std::span<const Token> tokens, std::size_t first_wanted,
           const Session::LogitsCallback& on_logits, const Monitor& monitor);

  const compiler::Program& program_;
  std::unique_ptr<Device> device_;
  std::size_t position_ = 0;
};

}  // namespace dtrans::runtime
