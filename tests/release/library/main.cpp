// A program written against the first release, which uses all of its API and prints what it gets.
// It must always compile with that release's headers, so never adapt it to a later change.
// Usage, in tests/data: library_user FOLDER, where it may write.
#include <iomanip>

#include "dtrans/accelerator.h"
#include "dtrans/batch.h"
#include "dtrans/chat.h"
#include "dtrans/diagnosis.h"
#include "dtrans/error.h"
#include "dtrans/estimate.h"
#include "dtrans/model.h"
#include "dtrans/sampling.h"
#include "dtrans/session.h"
#include "dtrans/synthesis.h"
#include "dtrans/tokenizer.h"
#include "dtrans/trace.h"
#include "dtrans/types.h"
#include "dtrans/verify.h"
#include "transcript.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  // A batch on several replicas starts this program again as each of its ranks.
  if (arguments.at(0) == "rank") dtrans::run_rank({arguments.begin() + 1, arguments.end()});

  std::cout << std::boolalpha << std::setprecision(10);
  user::show_enumerators();
  user::show_defaults();
  user::show_field_order();
  user::use_models(arguments[0]);
  user::use_sessions();
  user::use_chat();
  user::use_batches(arguments[0]);
  user::use_accelerator(arguments[0]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
