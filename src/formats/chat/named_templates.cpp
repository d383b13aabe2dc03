#include "formats/chat/named_templates.h"

namespace dtrans::chat {

std::span<const NamedTemplate> named_templates() {
  static const std::vector<NamedTemplate> all = {
      {ChatTemplate::chatml,
       R"({% for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}
{{ '<|im_start|>assistant\n' if add_generation_prompt }})",
       {"<|im_end|>", "<|im_start|>"}},

      {ChatTemplate::llama3,
       R"(<|begin_of_text|>{% for message in messages %}
<|start_header_id|>{{ message.role }}<|end_header_id|>

{{ message.content | trim }}<|eot_id|>{% endfor %}
{{ '<|start_header_id|>assistant<|end_header_id|>\n\n' if add_generation_prompt }})",
       {"<|eot_id|>", "<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>"}},

      {ChatTemplate::zephyr,
       R"({% for message in messages %}
<|{{ message.role }}|>
{{ message.content }}</s>
{% endfor %}
{{ '<|assistant|>\n' if add_generation_prompt }})",
       {"</s>"}},
  };
  return all;
}

}  // namespace dtrans::chat
