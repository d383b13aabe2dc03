// many_requests MODEL PROMPT...: continues all the prompts in one batch.
#include <dtrans/dtrans.h>

#include <iostream>
#include <map>

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: many_requests MODEL PROMPT...\n";
    return 2;
  }
  const dtrans::Model model = dtrans::Model::load(argv[1]);
  dtrans::Engine engine(model, {.batch_size = 8});
  std::map<dtrans::RequestId, std::string> prompts;
  for (const char* prompt : std::span(argv + 2, argv + argc)) {
    const std::vector<dtrans::Token> tokens = model.tokenizer().encode_prompt(prompt);
    prompts[engine.submit({.prompt = tokens, .max_tokens = 18})] = prompt;
  }
  while (!engine.is_idle()) {
    for (const dtrans::Completion& done : engine.step())
      std::cout << prompts[done.id] << (done.error ? done.error->what() : done.text) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
