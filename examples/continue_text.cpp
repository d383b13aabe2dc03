// continue_text MODEL PROMPT: streams the likeliest continuation.
#include <dtrans/dtrans.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: continue_text MODEL PROMPT\n";
    return 2;
  }
  const dtrans::Model model = dtrans::Model::load(argv[1]);
  dtrans::Session session(model);
  const auto print = [](dtrans::Token /*token*/, std::string_view text) {
    return static_cast<bool>(std::cout << text << std::flush);
  };
  session.generate(model.tokenizer().encode_prompt(argv[2]), {.max_tokens = 18, .on_token = print});
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
