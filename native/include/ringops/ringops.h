// The whole library.
#pragma once

#include "ringops/collectives.h"
#include "ringops/context.h"
#include "ringops/dtype.h"
#include "ringops/errors.h"
#include "ringops/join.h"
#include "ringops/operator_call.h"
#include "ringops/ops.h"
#include "ringops/registry.h"
#include "ringops/rings.h"
#include "ringops/runtime.h"
#include "ringops/store.h"
#include "ringops/transport.h"
