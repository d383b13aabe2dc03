// The books of a batch: which requests are still to do, and what became of the others.
#pragma once

#include "serving/batch/journal.h"
#include "serving/batch/results.h"

namespace dtrans::batch {

/// Where a batch keeps its work.
inline std::filesystem::path state_folder(const std::filesystem::path& output) {
  return output.native() + ".state";
}

class Ledger {
 public:
  /// What it needs of the model.
  struct Language {
    Requests::Encode encode;
    std::function<std::string(const engine::Job&)> decode;
    std::function<void(std::span<const Token>)> require_in_vocabulary;
  };

  /// Goes on from what `results` and `journal` hold.
  Ledger(Requests& requests, Journal& journal, Results& results, const Defaults& defaults,
         Language language);

  /// The requests that have not ended.
  [[nodiscard]] std::size_t left() const {
    return requests_.count() - std::min(results_.ended(), requests_.count());
  }
  [[nodiscard]] Progress progress() const;
  [[nodiscard]] std::size_t new_tokens() const { return new_tokens_; }

  /// The oldest that nobody has. Null if there is none, or too many results wait for an older one.
  std::optional<engine::Job> take();
  void give_back(engine::Job job);

  void record(std::span<const engine::Drawn> tokens);
  void record_interruption() { journal_.add_resume(); }
  void end(engine::Job job);

 private:
  Requests& requests_;
  Journal& journal_;
  Results& results_;
  Defaults defaults_;
  Language language_;

  // By request.
  std::map<std::uint64_t, Kept> kept_;
  std::map<std::uint64_t, engine::Job> given_back_;
  std::map<std::uint64_t, std::string> ids_;
  std::size_t new_tokens_ = 0;
};

}  // namespace dtrans::batch
