#include "python/options.h"

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "base/support/fail.h"
#include "base/support/spelling.h"
#include "base/support/utf8.h"
#include "fields/targets.h"

namespace dtrans::python {
namespace {

template <class Value>
Value choose(std::string_view key, const std::string& name, std::initializer_list<Value> values) {
  std::vector<std::string> names;
  for (const Value value : values) {
    if (names.emplace_back(name_of(value)) == name) return value;
  }
  fail(ErrorKind::invalid_argument, "{} {} is not available{}; choose from {}", key, quote(name),
       suggestion_for(name, names), fmt::join(names, ", "));
}

// A keyword that is missing or None leaves its option as it is.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  template <class Value>
  bool read(const char* key, Value& value, std::string_view wanted) {
    known_.emplace_back(key);
    if (!given_.contains(key) || given_[key].is_none()) return false;
    const nb::object object = given_[key];
    if (nb::try_cast(object, value)) return true;
    fail(ErrorKind::invalid_argument, "{} must be {}, not {}", key, wanted,
         printable(std::string(nb::repr(object).c_str()).substr(0, 80)));
  }

  void count(const char* key, auto& value) { read(key, value, "a whole number, 0 or more"); }
  void number(const char* key, auto& value) { read(key, value, "a number"); }
  void flag(const char* key, bool& value) { read(key, value, "True or False"); }
  void text(const char* key, std::string& value) { read(key, value, "a string"); }

  void path(const char* key, auto& value) {
    std::filesystem::path given;
    if (read(key, given, "a string or a path")) value = given;
  }

  template <class Value>
  void choice(const char* key, Value& value, std::initializer_list<Value> values) {
    std::string name;
    if (read(key, name, "a string")) value = choose(key, name, values);
  }

  void refuse_unread() const {
    for (const auto& [object, value] : given_) {
      const auto key = nb::cast<std::string>(object);
      if (std::ranges::count(known_, key) > 0) continue;
      throw nb::type_error(
          fmt::format("there is no option {}{}", quote(key), suggestion_for(key, known_)).c_str());
    }
  }

 private:
  nb::dict given_;
  std::vector<std::string> known_;
};

// What the model is made into, and the cards that it is for.
void read_target(Keywords& keys, LoadOptions& load, AcceleratorOptions& accelerator) {
  keys.choice("dtype", load.dtype,
              {DType::int8, DType::int4, DType::f16, DType::bf16, DType::f32, DType::stored});
  keys.count("context", load.context);
  keys.count("threads", load.threads);
  keys.text("revision", load.revision);
  keys.path("lora", load.lora);
  keys.number("bits", load.bits);
  keys.path("hw", accelerator.hardware);
  keys.read("set", accelerator.settings, "a dict of a hardware file's keys");

  std::vector<std::string> without;
  keys.read("without", without, "a list of strings");
  for (const std::string& name : without) {
    accelerator.without.insert(choose(
        "without", name,
        {Mechanism::fusion, Mechanism::alternating, Mechanism::overlap, Mechanism::transform}));
  }

  std::string split = "layers";
  std::size_t stages = 1;
  keys.count("cards", load.cards);
  keys.text("split", split);
  keys.count("stages", stages);
  if (split != "layers" && split != "tensor")
    fail(ErrorKind::invalid_argument, "split must be layers or tensor, not {}", quote(split));
  if (stages != 1 && (split != "tensor" || stages == 0 || load.cards % stages != 0))
    fail(ErrorKind::invalid_argument, R"(stages needs split="tensor", and must divide cards)");
  if (split == "tensor") accelerator.tensor_cards = load.tensor_cards = load.cards / stages;
  load.settings = accelerator.settings;
}

void read_sampling(Keywords& keys, Sampling& it) {
  keys.number("temperature", it.temperature);
  keys.count("top_k", it.top_k);
  keys.number("top_p", it.top_p);
  keys.number("min_p", it.min_p);
  keys.number("repetition_penalty", it.repetition_penalty);
  keys.number("presence_penalty", it.presence_penalty);
  keys.number("frequency_penalty", it.frequency_penalty);
}

}  // namespace

Monitor monitor_for(const Cancel& cancel) {
  // A device may keep its monitor, which then keeps the flag.
  const auto log = [flag = cancel.flag](std::string_view notice) {
    const nb::gil_scoped_acquire gil;
    nb::module_::import_("logging").attr("getLogger")("dtrans").attr("warning")(
        "%s", printable(std::string(notice)));
  };
  return {.on_notice = log, .cancel = cancel.flag.get()};
}

ModelOptions read_model_options(const nb::dict& given) {
  Keywords keys(given);
  ModelOptions it;
  SessionOptions& session = it.engine.session;
  keys.choice("device", session.device,
              {Device::cpu, Device::rtl, Device::cuda, Device::xrt, Device::udp, Device::uio});
  if (session.device == Device::udp) session.accelerator.hardware = fields::kWholeBoard;
  read_target(keys, it.load, session.accelerator);
  keys.text("calibration", it.load.calibration);
  keys.path("tokenizer", it.load.tokenizer);
  keys.flag("with_tokenizer", it.load.with_tokenizer);
  keys.choice("kernels", session.kernels,
              {Kernels::automatic, Kernels::avx512, Kernels::avx_vnni, Kernels::avx2, Kernels::neon,
               Kernels::portable, Kernels::reference});
  keys.count("device_index", session.device_index);
  keys.text("address", session.accelerator.address);
  keys.path("xclbin", session.accelerator.xclbin);
  keys.number("deadline", session.accelerator.deadline_seconds);
  keys.path("speculate", session.speculate);
  keys.count("draft_tokens", session.draft_tokens);
  keys.count("batch_size", it.engine.batch_size);
  keys.refuse_unread();

  session.threads = it.load.threads;
  session.cards = it.load.cards;
  // A mapped file that is cut short would kill the interpreter with SIGBUS.
  it.load.copies_file = true;
  fields::require_fit_on(session, it.load);
  return it;
}

GenerateOptions read_generate_options(const nb::dict& given) {
  Keywords keys(given);
  GenerateOptions it{.computes_digest = false};
  read_sampling(keys, it.sampling);
  keys.count("seed", it.sampling.seed);
  keys.count("max_tokens", it.max_tokens);
  keys.flag("ignore_eos", it.ignore_eos);
  keys.flag("digest", it.computes_digest);
  keys.read("stop", it.decoding.stop, "a string, or a list of strings");
  keys.read("logit_bias", it.decoding.logit_bias, "a dict from token ids to numbers");
  keys.count("logprobs", it.decoding.logprobs);
  keys.text("json_schema", it.decoding.json_schema);
  keys.refuse_unread();
  return it;
}

TemplateOptions read_template_options(const nb::dict& given) {
  Keywords keys(given);
  TemplateOptions it;
  keys.text("template", it.jinja);
  keys.read("template_args", it.arguments, "a dict of the template's variables");
  keys.text("date", it.date);
  keys.refuse_unread();
  return it;
}

EstimateOptions read_estimate_options(const nb::dict& given) {
  Keywords keys(given);
  EstimateOptions it;
  read_target(keys, it.load, it.accelerator);
  read_sampling(keys, it.sampling);
  keys.count("prompt_tokens", it.prompt_tokens);
  keys.count("new_tokens", it.new_tokens);
  keys.count("batch_size", it.together);
  keys.number("acceptance", it.acceptance);
  keys.count("draft_tokens", it.draft_tokens);
  keys.flag("exhaustive", it.is_exhaustive);
  keys.refuse_unread();
  it.cards = it.load.cards;
  return it;
}

}  // namespace dtrans::python
