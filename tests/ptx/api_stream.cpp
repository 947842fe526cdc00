// The run time's calls for streams, events and captured graphs.
#include <utility>

#include "ptx/runtime.hpp"

using namespace sumscope::ptx;

namespace {

/// Adds an entry to one of the run time's tables, under a new handle.
template <class Handle, class Table>
cudaError_t create(runtime& r, Table& table, Handle* handle, typename Table::mapped_type entry) {
  if (handle == nullptr) return cudaErrorInvalidValue;
  *handle = r.new_handle<Handle>();
  table.emplace(*handle, std::move(entry));
  return cudaSuccess;
}

template <class Table>
cudaError_t destroy(Table runtime::* table, const void* handle) {
  return query([&](runtime& r) {
    return (r.*table).erase(handle) == 1 ? r.sticky_error : cudaErrorInvalidResourceHandle;
  });
}

/// Calls `body(runtime, entry)` if the handle is live.
template <class Table, class Body>
cudaError_t with(Table runtime::* table, const void* handle, Body body) {
  return call([&](runtime& r) {
    const auto found = (r.*table).find(handle);
    return found == (r.*table).end() ? cudaErrorInvalidResourceHandle : body(r, found->second);
  });
}

cudaStreamCaptureStatus capture_of(const runtime& r, cudaStream_t queue) {
  const auto found = r.streams.find(queue);
  return found == r.streams.end() ? cudaStreamCaptureStatusNone : found->second.capture;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* queue, unsigned flags) {
  stream made;
  made.blocking = (flags & cudaStreamNonBlocking) == 0;
  return call([&](runtime& r) { return create(r, r.streams, queue, made); });
}

cudaError_t cudaStreamCreate(cudaStream_t* queue) { return cudaStreamCreateWithFlags(queue, 0); }
cudaError_t cudaStreamDestroy(cudaStream_t queue) { return destroy(&runtime::streams, queue); }

cudaError_t cudaStreamSynchronize(cudaStream_t queue) {
  return call([&](runtime& r) { return r.wait_for(queue); });
}

cudaError_t cudaStreamQuery(cudaStream_t queue) { return cudaStreamSynchronize(queue); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return call([&](runtime& r) { return create(r, r.events, event, false); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(&runtime::events, event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t queue) {
  return with(&runtime::events, event, [&](runtime& r, bool& captured) {
    captured = capture_of(r, queue) != cudaStreamCaptureStatusNone;
    return r.enqueue(queue, nullptr);
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return with(&runtime::events, event, [](runtime& r, bool captured) {
    ++r.device.counted.synchronizations;
    if (!captured) return r.interrupt_captures(false);
    r.interrupt_captures(true);
    return cudaErrorCapturedEvent;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

/// A capture that forks to a second stream is not simulated.
cudaError_t cudaStreamWaitEvent(cudaStream_t queue, cudaEvent_t event, unsigned /*flags*/) {
  return with(&runtime::events, event, [&](runtime& r, bool captured) {
    const bool forks = captured && capture_of(r, queue) == cudaStreamCaptureStatusNone;
    return forks ? cudaErrorNotSupported : r.enqueue(queue, nullptr);
  });
}

/// The interpreter's time says nothing about a GPU's, so it is never given out.
cudaError_t cudaEventElapsedTime(float* /*milliseconds*/, cudaEvent_t /*start*/,
                                 cudaEvent_t /*end*/) {
  return call([](runtime&) { return cudaErrorNotSupported; });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t queue, cudaStreamCaptureMode mode) {
  if (queue == nullptr || queue == cudaStreamLegacy) {
    return call([](runtime&) { return cudaErrorStreamCaptureUnsupported; });
  }
  return with(&runtime::streams, queue, [&](runtime&, stream& s) {
    if (s.capture != cudaStreamCaptureStatusNone) return cudaErrorIllegalState;
    s.capture = cudaStreamCaptureStatusActive;
    s.capture_mode = mode;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t queue, cudaGraph_t* result) {
  return with(&runtime::streams, queue, [&](runtime& r, stream& s) {
    const auto status = std::exchange(s.capture, cudaStreamCaptureStatusNone);
    graph captured = std::exchange(s.captured, {});
    give(result, nullptr);
    if (status == cudaStreamCaptureStatusNone) return cudaErrorIllegalState;
    if (status == cudaStreamCaptureStatusInvalidated) return cudaErrorStreamCaptureInvalidated;
    return create(r, r.graphs, result, std::move(captured));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t queue, cudaStreamCaptureStatus* status) {
  return call([&](runtime& r) { return give(status, capture_of(r, queue)); });
}

/// Only counts the nodes.
cudaError_t cudaGraphGetNodes(cudaGraph_t source, cudaGraphNode_t* nodes, size_t* count) {
  return with(&runtime::graphs, source, [&](runtime&, const graph& tasks) {
    return nodes == nullptr ? give(count, tasks.size()) : cudaErrorNotSupported;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* result, cudaGraph_t source,
                                 unsigned long long /*flags*/) {
  return with(&runtime::graphs, source,
              [&](runtime& r, const graph& tasks) { return create(r, r.graphs, result, tasks); });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* result, cudaGraph_t source,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(result, source, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t queue) {
  return with(&runtime::graphs, executable, [&](runtime& r, const graph& tasks) {
    return r.enqueue(queue, [&r, tasks] {
      for (const task& work : tasks) {
        if (r.sticky_error == cudaSuccess) work();
      }
    });
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t source) { return destroy(&runtime::graphs, source); }

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return destroy(&runtime::graphs, executable);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
