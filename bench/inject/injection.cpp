// The driver loads this library into the program during cuInit. Whatever goes wrong, the program
// runs on.
#include <cstdlib>

#include "inject/capturing.hpp"
#include "inject/cupti_probe.hpp"
#include "inject/watching.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" [[gnu::visibility("default")]] int InitializeInjection() {
  namespace inject = launchbench::inject;
  namespace record = launchbench::record;
  try {
    if (const char* watch = std::getenv(record::orders_variable)) {
      inject::start_watching(nlohmann::json::parse(watch).get<record::Orders>());
    } else if (const char* capture = std::getenv(record::capture_variable)) {
      inject::start_capturing(nlohmann::json::parse(capture).get<record::CaptureOrders>());
    }
  } catch (const std::exception&) {
    inject::CuptiProbe::fall_silent();
  }
  return 1;
}
