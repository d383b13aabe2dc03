// What an operation does in its layer, and so which of the model's tensors it takes.
#pragma once

#include <string_view>

namespace dtrans::compiler {

// An operation is named after its role.
// clang-format off
#define DTRANS_EACH_ROLE(ROLE)                                                                     \
  /* Attention. */                                                                                 \
  ROLE(qkv) ROLE(qk_norm) ROLE(query_norm) ROLE(key_norm) ROLE(attend) ROLE(attention_gate)        \
  ROLE(attention_output) ROLE(attention_post_norm)                                                 \
  /* What can take its place. */                                                                   \
  ROLE(conv_input) ROLE(conv_input_gate) ROLE(conv) ROLE(conv_output_gate) ROLE(conv_output)       \
  ROLE(delta_input) ROLE(delta_conv) ROLE(delta_qk_norm) ROLE(delta_rule) ROLE(delta_norm)         \
  ROLE(delta_output)                                                                               \
  /* The feed-forward. */                                                                          \
  ROLE(up) ROLE(down) ROLE(feed_forward_post_norm)                                                 \
  ROLE(router) ROLE(route) ROLE(experts_up) ROLE(experts_down) ROLE(experts_sum)                   \
  /* Per-layer inputs. */                                                                          \
  ROLE(inputs_projection) ROLE(inputs_norm) ROLE(input_up) ROLE(input_gate) ROLE(input_down)       \
  ROLE(input_post_norm)                                                                            \
  ROLE(head)
// clang-format on

#define DTRANS_ENUMERATOR(name) name,
enum class Role { DTRANS_EACH_ROLE(DTRANS_ENUMERATOR) };

constexpr std::string_view name_of(Role role) {
#define DTRANS_CASE(name) \
  case Role::name: return #name;
  switch (role) { DTRANS_EACH_ROLE(DTRANS_CASE) }
  return {};
}

}  // namespace dtrans::compiler
