// Stands in for the device in a build without the CUDA toolkit.
#include "base/support/fail.h"
#include "devices/cuda/cuda_device.h"

namespace dtrans::cuda {

void require_gpu(const compiler::Program& /*planned*/, const Options& /*options*/) {
  fail(ErrorKind::device,
       "--device cuda needs a dtrans that was built with the CUDA toolkit, 12 or later: put nvcc "
       "on the PATH, and build in an empty folder");
}

std::unique_ptr<engine::Device> make_device(const compiler::Program& program,
                                            const Options& options, const Monitor& /*monitor*/) {
  require_gpu(program, options);
  return nullptr;
}

}  // namespace dtrans::cuda
