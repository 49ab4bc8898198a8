// The kernels of the Atlas inference products (310P).

#define AXISFOLD_ARCH arch20

#include "ascend/kernels/gather_stats_scalar.hpp"

const axisfold::ascend::Launchers& axisfold::ascend::arch20::launchers() {
  static const Launchers table{launch_gather_stats};
  return table;
}
