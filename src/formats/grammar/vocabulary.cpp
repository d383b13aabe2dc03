#include "formats/grammar/vocabulary.h"

#include <mutex>

#include "formats/grammar/compiler.h"

namespace dtrans::grammar {
namespace {

class TokenizerVocabulary final : public engine::Vocabulary {
 public:
  TokenizerVocabulary(std::shared_ptr<const tokenizer::Pipeline> pipeline, std::size_t size)
      : pipeline_(std::move(pipeline)), size_(size) {}

  [[nodiscard]] std::string_view bytes_of(Token token) const override {
    return pipeline_->bytes_of(token);
  }

  [[nodiscard]] std::unique_ptr<engine::Matcher> match(
      const engine::Grammar& grammar) const override {
    {
      const std::scoped_lock lock(mutex_);
      if (!compiler_) compiler_ = make_compiler(spellings());
    }
    return compiler_(grammar);
  }

 private:
  [[nodiscard]] std::vector<std::string> spellings() const {
    std::vector<std::string> all(size_);
    for (std::size_t token = 0; token < size_; ++token)
      all[token] = bytes_of(static_cast<Token>(token));
    for (const auto* list :
         {&pipeline_->added_before_normalizing, &pipeline_->added_after_normalizing}) {
      for (const auto& [content, added] : list->all()) {
        if (added.is_special && static_cast<std::size_t>(added.token) < size_)
          all[added.token].clear();
      }
    }
    return all;
  }

  std::shared_ptr<const tokenizer::Pipeline> pipeline_;
  std::size_t size_;
  mutable std::mutex mutex_;
  mutable Compiler compiler_;
};

}  // namespace

std::shared_ptr<const engine::Vocabulary> make_vocabulary(
    std::shared_ptr<const tokenizer::Pipeline> pipeline, std::size_t size) {
  return std::make_shared<TokenizerVocabulary>(std::move(pipeline), size);
}

}  // namespace dtrans::grammar
