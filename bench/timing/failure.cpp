#include "timing/failure.hpp"

#include "core/text.hpp"
#include "cuda/errors.hpp"

namespace launchbench {
namespace {
constexpr std::size_t max_note_columns = 2000;
}

Record record_of_current_exception(Timer timer, bool has_context) {
  const auto ended = [&](Outcome outcome, std::string_view note) {
    return unmeasured(outcome, timer, shorten(note, max_note_columns));
  };
  try {
    throw;
  } catch (const CudaError& error) {
    if (has_context && cudaDeviceSynchronize() != cudaSuccess)
      return ended(Outcome::crashed, error.what());
    const bool beyond = dynamic_cast<const BeyondThisMachine*>(&error) != nullptr;
    return ended(beyond ? Outcome::skipped : Outcome::failed, error.what());
  } catch (const UnsuitableTimer& error) {
    return ended(Outcome::skipped, error.what());
  } catch (const std::bad_alloc&) {
    return ended(Outcome::skipped, "it needs more host memory than there is");
  } catch (const std::exception& error) {
    return ended(Outcome::failed, error.what());
  } catch (...) {
    return ended(Outcome::failed, "the benchmark threw something that is not a std::exception");
  }
}

}  // namespace launchbench
