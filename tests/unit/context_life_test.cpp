// What a Session asks before it uses or frees anything, on the stand-in driver.
#include "cuda/context_life.hpp"

#include "os/shared_library.hpp"
#include "support.hpp"

namespace launchbench {
namespace {

TEST(ContextLife, EndsWithAResetEvenOnceTheDeviceIsInUseAgain) {
  const SharedLibrary driver{{PRETEND_DRIVER}};
  const auto lookup = [&](const char* name) {
    return reinterpret_cast<void*>(driver.symbol<void()>(name));
  };
  const auto reset = driver.symbol<CUresult(CUdevice)>("cuDevicePrimaryCtxReset_v2");
  const auto retain = driver.symbol<CUresult(CUcontext*, CUdevice)>("cuDevicePrimaryCtxRetain");

  const ContextLife first{0, lookup};
  reset(1);
  EXPECT_NO_THROW(first.require_alive());
  reset(0);
  EXPECT_TRUE(first.has_ended());
  CUcontext context = nullptr;
  retain(&context, 0);
  EXPECT_THROW(first.require_alive(), std::logic_error);
  EXPECT_FALSE((ContextLife{0, lookup}.has_ended()));
}

}  // namespace
}  // namespace launchbench
