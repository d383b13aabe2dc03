// A checkpoint, compiled and ready to run.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dtrans/export.h"
#include "dtrans/tokenizer.h"
#include "dtrans/types.h"

namespace dtrans {

struct LoadOptions {
  DType dtype = DType::automatic;
  /// Positions kept for each sequence. 0 means the model's own, at most 8192.
  std::size_t context = 0;
  /// Threads that convert the weights. 0 means the cores this process may use.
  std::size_t threads = 0;
  /// Without a tokenizer, a model takes and gives token ids only.
  bool with_tokenizer = true;
  /// Replaces the model's own tokenizer.
  std::filesystem::path tokenizer = {};
  /// Whether int4 weights, which are slow to make, are kept in the user's cache for next time.
  bool keeps_int4 = true;
  /// A board or a hardware file. A model that it cannot run is refused before weights are fetched.
  std::string must_fit = {};
  /// The same for the GPU with this index.
  std::optional<std::size_t> must_fit_gpu = {};
  /// For those two checks: how many cards or GPUs share the model.
  std::size_t cards = 1;
  Monitor monitor = {};
  /// For a model on the hub: a branch, a tag or a commit. Empty means `main`.
  std::string revision = {};
  /// A folder or a hub name with a LoRA adapter, to merge in place of any in the model's folder.
  std::string lora = {};
  /// Whether a `.dtrans` file is read into memory rather than mapped. That takes longer, and then
  /// nothing that happens to the file matters.
  bool copies_file = false;
  /// With `int4`: a ceiling, from 4 to 8, on the mean bits a weight. They go where they help most.
  /// 0 gives four to every weight.
  double bits = 0;
  /// With `bits`: text to calibrate on, of which the first 16,384 tokens count. The model writes
  /// what is lacking.
  std::string calibration = {};
  /// For `must_fit`, as in `AcceleratorOptions`.
  HardwareSettings settings = {};
  std::size_t tensor_cards = 1;
};

/// One fused operation of the compiled program.
struct OperationInfo {
  std::string name;
  std::string description;
  std::size_t weight_bytes = 0;
};

struct ModelInfo {
  std::string architecture;  ///< `model_type` in config.json.
  DType dtype = DType::int8;
  std::string stored_dtype;  ///< Such as "bf16" or "q4_k"; empty if no weights were opened.
  std::size_t parameters = 0;
  std::size_t layers = 0;
  std::size_t width = 0;
  std::size_t feed_forward = 0;
  std::size_t heads = 0;
  std::size_t kv_heads = 0;
  std::size_t head_size = 0;
  std::size_t vocabulary = 0;
  std::size_t context = 0;
  std::size_t weight_bytes = 0;           ///< Read for each new token.
  std::size_t program_bytes = 0;          ///< Kept in memory: the weights and the lookup tables.
  std::size_t kv_bytes_per_position = 0;  ///< What one more token adds to a session.
  std::vector<OperationInfo> operations;
  std::string revision = {};  ///< The commit, if the model is from the hub.
  /// How its makers would have it sampled: keys of generation_config.json, with their values as
  /// JSON. Only `serve` applies them.
  std::map<std::string, std::string> sampling_settings = {};
  /// What a sequence keeps however long it grows: recurrent state, and its sliding windows.
  std::size_t state_bytes = 0;
};

/// Immutable: copies share the weights, and any number of threads and sessions may use one.
class Model {
 public:
  /// `name` is a hub name such as `openai-community/gpt2` or a folder, with safetensors, a LoRA
  /// adapter or GGUF files, of which `NAME:Q8_0` picks one; or a `.dtrans`, GGUF or llama2.c file.
  ///
  /// A `.dtrans` file is mapped, and may be replaced or deleted while the model lives. If it is
  /// written to, passes throw rather than use other weights; but one that is running when the file
  /// is cut short raises SIGBUS. `copies_file` avoids both.
  DTRANS_API static Model load(const std::string& name, const LoadOptions& options = {});

  /// What `load` would make. Needs only `config.json`, unless the dtype is `stored`;
  /// the headers of weights that are in a local folder are checked as well.
  DTRANS_API static ModelInfo inspect(const std::string& name, const LoadOptions& options = {});

  /// The files on this machine that the model consists of, which no output should replace.
  DTRANS_API static std::vector<std::filesystem::path> files(const std::string& name,
                                                             const LoadOptions& options = {});

  /// Writes a `.dtrans` file. Any earlier file stays whole until the new one is. Throws rather than
  /// replace a file of the checkpoint.
  DTRANS_API void save(const std::filesystem::path& file, const Monitor& monitor = {}) const;

  [[nodiscard]] DTRANS_API const ModelInfo& info() const;

  /// Throws if the model was loaded without one.
  [[nodiscard]] DTRANS_API const Tokenizer& tokenizer() const;

  /// As the tokenizer's, but it refuses a text far too long for the context without reading it all.
  [[nodiscard]] DTRANS_API std::vector<Token> encode_prompt(std::string_view text) const;

 private:
  friend struct Internals;
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace dtrans
