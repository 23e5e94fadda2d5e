// The hardware counters that say why a kernel is slow, by Nsight Compute's names.
#pragma once

#include <array>

namespace launchbench::counters {

inline constexpr const char* load_requests = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum";
inline constexpr const char* load_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
inline constexpr const char* store_requests = "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum";
inline constexpr const char* store_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum";
inline constexpr const char* local_load_sectors = "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum";
inline constexpr const char* local_store_sectors = "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum";
inline constexpr const char* atomic_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum";
inline constexpr const char* reduction_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum";
inline constexpr const char* shared_passes = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum";
inline constexpr const char* bank_conflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum";
inline constexpr const char* warp_instructions = "smsp__inst_executed.sum";
inline constexpr const char* thread_instructions = "smsp__thread_inst_executed.sum";
inline constexpr const char* tensor_cycles = "sm__pipe_tensor_cycles_active.sum";
inline constexpr const char* tensor_instructions = "sm__inst_executed_pipe_tensor.sum";
inline constexpr const char* memory_bytes = "dram__bytes.sum";
inline constexpr const char* warp_cycles = "sm__warps_active.sum";
inline constexpr const char* active_cycles = "sm__cycles_active.sum";

inline constexpr std::array all{load_requests,  load_sectors,        store_requests,
                                store_sectors,  local_load_sectors,  local_store_sectors,
                                atomic_sectors, reduction_sectors,   shared_passes,
                                bank_conflicts, warp_instructions,   thread_instructions,
                                tensor_cycles,  tensor_instructions, memory_bytes,
                                warp_cycles,    active_cycles};

}  // namespace launchbench::counters
