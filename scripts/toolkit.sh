# Chooses a CUDA Toolkit that suits the driver, the GPUs and the host compiler. Part of common.sh.
# shellcheck shell=bash disable=SC2154

readonly oldest_toolkit=12.4
# CUDA 13 needs this driver and compute capability; CUDA 12 needs the next two.
readonly driver_for_13=580 capability_for_13=75 driver_for_12=525 capability_for_12=50

at_least() { printf '%s\n%s\n' "$2" "$1" | sort -CV; }

# Sets `driver` (580), `gpus` (80 90) and `oldest_gpu` (80), each empty where it cannot be learnt.
ask_driver() {
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null |
    grep -oE '^[0-9]{3,}' | head -1) || true
  gpus=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    grep -xE '[0-9]+\.[0-9]' | tr -d . | sort -nu) || true
  oldest_gpu=$(head -1 <<<"$gpus")
}

# Prints why CUDA of this major version cannot run here, or nothing.
why_not_major() {
  local least_driver=$driver_for_13 least_gpu=$capability_for_13
  [ "$1" -ge 13 ] || least_driver=$driver_for_12 least_gpu=$capability_for_12
  if [ -n "$driver" ] && [ "$driver" -lt "$least_driver" ]; then
    echo "CUDA $1 needs driver $least_driver, and this is $driver"
  elif [ -n "$oldest_gpu" ] && [ "$oldest_gpu" -lt "$least_gpu" ]; then
    echo "CUDA $1 does not support sm_$oldest_gpu"
  fi
}

# Prints which GPU this nvcc, of this version, cannot compile for, or nothing. It is asked, because
# minor releases add GPUs too.
why_not_for_gpus() {
  local gpu known
  known=$("$1" --list-gpu-code 2>/dev/null) || true
  for gpu in $gpus; do
    grep -qx "sm_$gpu" <<<"$known" && continue
    echo "CUDA $2 cannot compile for sm_$gpu"
    return 0
  done
}

# Compiles a small file, with an older g++ if nvcc refuses the default one. Sets `cause` on failure.
find_host_compiler() {
  local compiler log first_log=''
  for compiler in "${CUDAHOSTCXX:-}" g++-{15,14,13,12}; do
    [ -z "$compiler" ] || have "$compiler" || continue
    if log=$("$1" ${compiler:+-ccbin "$compiler"} -x cu -cubin -o /dev/null - 2>&1 <<<'#include <cmath>'); then
      [ -z "$compiler" ] || CUDAHOSTCXX=$(command -v "$compiler")
      export CUDAHOSTCXX
      return 0
    fi
    first_log=${first_log:-$log}
  done
  cause="it fails with this host compiler or C library: $(grep -m1 error <<<"$first_log" || true)"
  return 1
}

configured_nvcc() { sed -n 's/^CMAKE_CUDA_COMPILER:[A-Z]*=//p' "$1/CMakeCache.txt" 2>/dev/null || true; }

# Whether this nvcc suits the machine. Sets `cause` when it does not.
suits() {
  local version
  version=$("$1" --version 2>/dev/null | sed -n 's/.*release \([0-9][0-9.]*\).*/\1/p') || true
  cause=$(why_not_major "${version%%.*}" 2>/dev/null)
  if [ -z "$version" ]; then
    cause="it does not say its version"
  elif ! at_least "$version" "$oldest_toolkit"; then
    cause="CUDA $version is too old; $oldest_toolkit or later is needed"
  elif [ -z "$cause" ]; then
    cause=$(why_not_for_gpus "$1" "$version")
  fi
  [ -z "$cause" ] || return 1
  # A build that was configured with it has shown that already.
  [ "$(configured_nvcc "$root/build")" -ef "$1" ] || find_host_compiler "$1"
}

use_toolkit() {
  export CUDACXX=$1
  PATH=$(dirname "$1"):$PATH
}

# CMake keeps the compiler that it found first.
forget_other_toolkit() {
  local configured
  configured=$(configured_nvcc "$1")
  [ -z "$configured" ] || [ "$configured" -ef "${CUDACXX:-$configured}" ] || rm -rf "$1/CMakeCache.txt" "$1/CMakeFiles"
}

# NVIDIA's own packages, which need no root. They lack the links that linkers expect.
install_cuda_13() {
  local library version=13.0 toolkit=$root/.toolkit/nvidia/cu13
  # The headers of 13.0 clash with those of newer C libraries.
  ! at_least "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)" 2.42 || version=13.2
  say "Installing NVIDIA's CUDA $version packages into .toolkit"
  venv_install --upgrade --target "$root/.toolkit" \
    nvidia-{cuda-{nvcc,crt,runtime,cccl,cupti,nvrtc,culibos},nvvm,nvtx}"==$version.*"
  for library in "$toolkit"/lib/lib*.so.13; do ln -sf "${library##*/}" "${library%.13}"; done
  ln -sfn lib "$toolkit/lib64"
}

# NVIDIA's Python packages of CUDA 12 have no nvcc.
install_cuda_12() {
  have micromamba || die "$1. Install CUDA 12.9, or micromamba to have it installed for you"
  say "$1; installing CUDA 12.9 from conda-forge into .toolkit"
  micromamba create -y -q -p "$root/.toolkit/cu12" -c conda-forge cuda-version=12.9 \
    cuda-{nvcc-impl,cccl,cudart-static,{cudart,cupti,nvrtc,nvtx}-dev} >&2
}

# Takes the first nvcc that suits, or installs one, and puts it first on PATH.
ensure_toolkit() {
  local nvcc cause driver gpus oldest_gpu against_13 against_12 tried=' '
  local own_13=$root/.toolkit/nvidia/cu13/bin/nvcc own_12=$root/.toolkit/cu12/bin/nvcc
  ask_driver
  for nvcc in "${CUDACXX:-}" "$(command -v nvcc || true)" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" \
    /usr/local/cuda-*/bin/nvcc "$own_13" "$own_12"; do
    if [ ! -x "$nvcc" ] || [[ $tried == *" $(realpath "$nvcc") "* ]]; then continue; fi
    tried+="$(realpath "$nvcc") "
    if suits "$nvcc"; then
      use_toolkit "$nvcc"
      return 0
    fi
    say "Not using $nvcc: $cause"
  done
  against_13=$(why_not_major 13) against_12=$(why_not_major 12)
  [ -z "$against_12" ] || die "this machine is too old for any supported toolkit: $against_12"
  if [ -z "$against_13" ]; then
    install_cuda_13
    nvcc=$own_13
  else
    install_cuda_12 "$against_13"
    nvcc=$own_12
  fi
  suits "$nvcc" || die "the installed toolkit does not work here: $cause"
  use_toolkit "$nvcc"
}
