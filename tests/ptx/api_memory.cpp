// The run time's calls that allocate, copy and fill memory.
#include <cstring>

#include "ptx/runtime.hpp"

using namespace sumscope::ptx;

namespace {

using owner = global_memory::owner;

cudaError_t allocate(void** pointer, std::size_t size, owner kind) {
  return call([&](runtime& r) {
    ++r.device.counted.allocations;
    if (const cudaError_t refused = r.interrupt_captures(false)) return refused;
    if (pointer == nullptr || size == 0) return give(pointer, nullptr);
    const std::size_t total = r.device.chosen.memory_bytes;
    if (kind == owner::caller && (size > total || r.device.memory.used() > total - size)) {
      return cudaErrorMemoryAllocation;
    }
    const word address = r.device.memory.allocate(size, kind);
    return address == 0 ? cudaErrorMemoryAllocation : give(pointer, pointer_to(address));
  });
}

cudaError_t release(void* pointer, owner kind) {
  // Unlike the other calls this works after a fault, so that tests of faults leak nothing.
  return query([&](runtime& r) {
    if (pointer == nullptr) return r.sticky_error;
    ++r.device.counted.allocations;
    if (const cudaError_t refused = r.interrupt_captures(false)) return refused;
    return r.device.memory.release(address_of(pointer), kind) ? r.sticky_error
                                                              : cudaErrorInvalidValue;
  });
}

/// Where the bytes are on the host, or null if a device range is not wholly allocated.
void* reach(const runtime& r, const void* pointer, std::size_t size) {
  const word address = address_of(pointer);
  return global_memory::is_device_address(address) ? r.device.memory.find(address, size)
                                                   : pointer_to(address);
}

/// A graph may outlive the memory that it names.
void* reach_again(const runtime& r, const void* pointer, std::size_t size) {
  void* bytes = reach(r, pointer, size);
  if (bytes == nullptr) throw fault("a graph uses freed memory", cudaErrorIllegalAddress);
  return bytes;
}

bool is_on_side(const runtime& r, const void* pointer, std::size_t size, bool device) {
  const word address = address_of(pointer);
  return device ? r.device.memory.find(address, size) != nullptr
                : !global_memory::is_device_address(address);
}

cudaError_t copy(runtime& r, void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                 cudaStream_t queue) {
  if (size == 0) return cudaSuccess;
  if (reach(r, to, size) == nullptr || reach(r, from, size) == nullptr) {
    return cudaErrorInvalidValue;
  }
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (kind != cudaMemcpyDefault &&
      !(is_on_side(r, to, size, to_device) && is_on_side(r, from, size, from_device))) {
    return cudaErrorInvalidValue;
  }
  return r.enqueue(queue, [&r, to, from, size] {
    std::memmove(reach_again(r, to, size), reach_again(r, from, size), size);
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaMalloc(void** pointer, size_t size) {
  return allocate(pointer, size, owner::caller);
}

/// A real capture would accept this one. Here no allocation may hide in a graph.
cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t /*queue*/) {
  return cudaMalloc(pointer, size);
}

cudaError_t cudaMallocHost(void** pointer, size_t size) {
  return allocate(pointer, size, owner::pinned);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned /*flags*/) {
  return cudaMallocHost(pointer, size);
}

cudaError_t cudaFree(void* pointer) { return release(pointer, owner::caller); }
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t /*queue*/) { return cudaFree(pointer); }
cudaError_t cudaFreeHost(void* pointer) { return release(pointer, owner::pinned); }

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  return call([&](runtime& r) {
    const std::size_t size = r.device.chosen.memory_bytes;
    give(available, size - std::min(size, r.device.memory.used()));
    give(total, size);
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t queue) {
  return call([&](runtime& r) { return copy(r, to, from, size, kind, queue); });
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return call([&](runtime& r) {
    if (const cudaError_t refused = r.wait_for(nullptr)) return refused;
    return copy(r, to, from, size, kind, nullptr);
  });
}

cudaError_t cudaMemsetAsync(void* pointer, int value, size_t size, cudaStream_t queue) {
  return call([&](runtime& r) {
    if (size == 0) return cudaSuccess;
    if (!is_on_side(r, pointer, size, true)) return cudaErrorInvalidValue;
    return r.enqueue(queue, [&r, pointer, value, size] {
      std::memset(reach_again(r, pointer, size), value, size);
    });
  });
}

cudaError_t cudaMemset(void* pointer, int value, size_t size) {
  return cudaMemsetAsync(pointer, value, size, nullptr);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return call([&](runtime& r) {
    cudaPointerAttributes found{};
    const word address = address_of(pointer);
    if (r.device.memory.find(address, 1) != nullptr) {
      const bool on_device = global_memory::is_device_address(address);
      found.type = on_device ? cudaMemoryTypeDevice : cudaMemoryTypeHost;
      found.devicePointer = pointer_to(address);
      found.hostPointer = on_device ? nullptr : found.devicePointer;
    }
    return give(attributes, found);
  });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return call([&](runtime& r) {
    const auto found = r.symbols.find(symbol);
    if (found == r.symbols.end()) return cudaErrorInvalidSymbol;
    ptx_module& source = *found->second.source;
    const declaration* declared = source.find_variable(found->second.name);
    if (declared == nullptr) return cudaErrorInvalidSymbol;
    return give(pointer, pointer_to(source.place(*declared)));
  });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                               cudaMemcpyKind kind) {
  void* start = nullptr;
  if (const cudaError_t refused = cudaGetSymbolAddress(&start, symbol)) return refused;
  return cudaMemcpy(pointer_to(address_of(start) + offset), from, size, kind);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind) {
  void* start = nullptr;
  if (const cudaError_t refused = cudaGetSymbolAddress(&start, symbol)) return refused;
  return cudaMemcpy(to, pointer_to(address_of(start) + offset), size, kind);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
