#include <mpi.h>

#include <array>
#include <deque>
#include <stdexcept>
#include <utility>

#include "serving/cluster/ring.h"

namespace dtrans::cluster {
namespace {

void require_success(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(text.data());
}

struct Transfer {
  std::string bytes;
  MPI_Request request = MPI_REQUEST_NULL;

  bool is_done() {
    int done = 0;
    require_success(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    return done != 0;
  }
};

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows MPI_Wait, but not MPI_Test.
class MpiRing final : public Ring {
 public:
  explicit MpiRing(int expected) {
    int provided = 0;
    require_success(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    // Otherwise MPI would abort this rank when its neighbour fails, and this one would be blamed.
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != expected)
      throw std::runtime_error("mpirun belongs to another MPI than the library that dtrans uses");
    next_ = (rank + 1) % ranks;
    previous_ = (rank + ranks - 1) % ranks;
  }

  void send(std::string message) override {
    Transfer& it = sending_.emplace_back(Transfer{std::move(message)});
    const int status = MPI_Isend(it.bytes.data(), static_cast<int>(it.bytes.size()), MPI_BYTE,
                                 next_, 0, MPI_COMM_WORLD, &it.request);
    if (status != MPI_SUCCESS) send_status_ = status;
  }

  [[nodiscard]] bool is_busy() const override { return !sending_.empty() || is_receiving_; }

  std::optional<std::string> poll() override {
    require_success(send_status_);
    while (!sending_.empty() && sending_.front().is_done()) sending_.pop_front();
    if (!is_receiving_) start_receiving();
    if (!is_receiving_ || !receiving_.is_done()) return std::nullopt;
    is_receiving_ = false;
    return std::exchange(receiving_.bytes, {});
  }

 private:
  void start_receiving() {
    int is_there = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
    require_success(MPI_Improbe(previous_, 0, MPI_COMM_WORLD, &is_there, &message, &status));
    if (is_there == 0) return;
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    receiving_.bytes.resize(bytes);
    require_success(
        MPI_Imrecv(receiving_.bytes.data(), bytes, MPI_BYTE, &message, &receiving_.request));
    is_receiving_ = true;
  }

  int next_ = 0;
  int previous_ = 0;
  std::deque<Transfer> sending_;
  int send_status_ = MPI_SUCCESS;
  Transfer receiving_;
  bool is_receiving_ = false;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

}  // namespace
}  // namespace dtrans::cluster

extern "C" __attribute__((visibility("default"))) dtrans::cluster::Ring* dtrans_join_ring(
    int ranks) {
  return new dtrans::cluster::MpiRing(ranks);
}

extern "C" __attribute__((visibility("default"))) const char* dtrans_describe_mpi() {
  static const auto text = [] {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    MPI_Get_library_version(version.data(), &length);
    return version;
  }();
  return text.data();
}
