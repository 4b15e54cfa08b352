/* The details of the model's objects under the names that queries and exports share. */
#pragma once

#include "analysis/model/sink.h"
#include "common/util/json.h"

/* Each returns a new object. */
struct json_object *gpu_job_args(const struct gpu_job *job);
struct json_object *loss_args(const struct loss *loss);
