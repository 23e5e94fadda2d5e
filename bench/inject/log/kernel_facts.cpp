#include "inject/log/kernel_facts.hpp"

#include "inject/driver.hpp"
#include "inject/log/native_stack.hpp"

namespace launchbench::inject {

std::shared_ptr<const KernelFacts::Facts> KernelFacts::of(CUfunction handle) {
  {
    const std::scoped_lock lock{mutex_};
    if (const auto known = known_.find(handle); known != known_.end()) return known->second;
  }
  // Loading a kernel can wait for the GPU, so no lock is held over it.
  const CaptureSafety safety;
  auto facts = std::make_shared<Facts>(Facts{.function = loaded_function(handle),
                                             .symbol = kernel_symbol(handle),
                                             .caller = calling_library(),
                                             .parameters = parameter_places(handle)});
  LB_DRIVER(cuFuncGetAttribute, &facts->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, facts->function);
  const std::scoped_lock lock{mutex_};
  return known_[handle] = std::move(facts);
}

void KernelFacts::describe(CUfunction handle, Operation& operation) {
  const auto facts = of(handle);
  operation.kernel = facts->symbol;
  operation.registers = facts->registers;
  operation.caller = facts->caller;
  LB_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &operation.resident_blocks,
            facts->function, static_cast<int>(volume_of(operation.shape.block)),
            static_cast<std::size_t>(operation.shape.shared_bytes));
}

void KernelFacts::forget() {
  const std::scoped_lock lock{mutex_};
  known_.clear();
}

}  // namespace launchbench::inject
