/* What Python calls: functions, methods, fields and classes. Each chooses an overload and makes the
   call. If the arguments fit none, the Python wrapper is called, to say why. */
#pragma once
#include "call.h"

BINDGEN_COLD PyObject* call_wrapper(const bindgen_entry* entry, const bindgen_given* given) {
  PyObject* wrapper = from_wrappers(&bindgen_this_package, entry->wrapper);
  PyObject* positional = wrapper ? PyTuple_New(given->count) : NULL;
  PyObject* named = positional ? PyDict_New() : NULL;
  for (Py_ssize_t place = 0; named && place < given->count; place++)
    PyTuple_SetItem(positional, place, Py_NewRef(given_at(given, place)));
  for (Py_ssize_t place = 0; named && given->keywords && place < Py_SIZE(given->keywords);
       place++) {
    PyObject* name = PyTuple_GetItem(given->keywords, place);
    if (PyDict_SetItem(named, name, given_at(given, given->count + place)) < 0) Py_CLEAR(named);
  }
  PyObject* result = named ? PyObject_Call(wrapper, positional, named) : NULL;
  Py_XDECREF(wrapper);
  Py_XDECREF(positional);
  Py_XDECREF(named);
  return result;
}

static PyObject* bind_and_call(const bindgen_entry* entry, bindgen_call* call,
                               const bindgen_given* given) {
  PyObject* bound[call->prepared->count + 1];
  return bind(call->prepared, given, bound) ? call_bound(entry, call, bound) : &undecided;
}

BINDGEN_COLD int prepare_entry(bindgen_entry* entry) {
  for (int number = entry->call_count; number--;) {
    bindgen_call* call = &entry->calls[number];
    if (!call->prepared && !prepare(call)) return 0;
    if (call->prepared->count > entry->most_arguments)
      entry->most_arguments = call->prepared->count;
  }
  int is_single = entry->call_count == 1 && !entry->is_operator;
  if (is_single && !entry->calls->prepared->sets_fields) entry->only = entry->calls;
  return entry->is_prepared = 1;
}

/* The cheapest match wins, and of equals the one declared first. */
static inline PyObject* call_overload(const bindgen_entry* entry, const bindgen_given* given) {
  PyObject *lists[2][entry->most_arguments + 1], **chosen = lists[0];
  bindgen_ranking ranking = {0};
  bindgen_call* best = NULL;
  int lowest = INT_MAX, count = given->count;
  /* With no keywords, one list serves every overload. */
  for (int place = 0; !given->keywords && place < entry->most_arguments; place++)
    chosen[place] = place < count ? given_at(given, place) : NULL;
  for (bindgen_call* call = entry->calls; call < entry->calls + entry->call_count && lowest;
       call++) {
    const bindgen_prepared* prepared = call->prepared;
    PyObject** bound = given->keywords ? lists[chosen == lists[0]] : chosen;
    if (given->keywords ? !bind(prepared, given, bound)
                        : count > prepared->count || count < prepared->required)
      continue;
    int cost =
        cost_of(prepared, bound, given->keywords ? prepared->count : count, lowest, &ranking);
    if (cost == RANK_FAILED) return NULL;
    if (cost >= 0) best = call, lowest = cost, chosen = bound;
  }
  if (best) return call_bound(entry, best, chosen);
  return entry->is_operator && !ranking.may_overflow ? Py_NewRef(Py_NotImplemented) : &undecided;
}

BINDGEN_APART PyObject* dispatch(bindgen_entry* entry, const bindgen_given* given) {
  PyObject* result = &undecided;
  if (!entry->uses_wrapper) {
    if (!entry->is_prepared && !prepare_entry(entry)) return NULL;
    result = entry->call_count > 1 || entry->is_operator
                 ? call_overload(entry, given)
                 : bind_and_call(entry, entry->calls, given);
  }
  return BINDGEN_LIKELY(result != &undecided) ? result : call_wrapper(entry, given);
}

/* `given` has every argument of the entry's only call, by position. */
BINDGEN_APART PyObject* enter_frame(const bindgen_entry* entry, const bindgen_given* given) {
  PyObject* arguments[given->count + 1];
  for (int place = 0; place < given->count; place++) arguments[place] = given_at(given, place);
  PyObject* result = call_in_frame(entry, entry->only, arguments);
  return BINDGEN_LIKELY(result != &undecided) ? result : call_wrapper(entry, given);
}

BINDGEN_INLINE PyObject* enter(bindgen_entry* entry, const bindgen_given* given) {
  const bindgen_call* call = entry->only;
  if (!call || given->keywords || given->count != call->prepared->count)
    return dispatch(entry, given);
  PyObject* result = call_directly(call, given);
  return BINDGEN_LIKELY(result != &undecided) ? result : enter_frame(entry, given);
}

PyObject* bindgen_enter(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords,
                        bindgen_entry* entry) {
  /* Each branch is compiled knowing whether there is a `self`. */
  if (entry->kind >= BINDGEN_METHOD && self)
    return enter(entry, &(const bindgen_given){self, args, count + 1, keywords});
  return enter(entry, &(const bindgen_given){NULL, args, count, keywords});
}

/* The Python property reads an exception's field, and words a refusal to set or delete one. */
BINDGEN_COLD PyObject* call_property(const bindgen_entry* entry, const char* method, PyObject* self,
                                     PyObject* value) {
  PyObject* field = from_wrappers(&bindgen_this_package, entry->wrapper);
  PyObject* function = attribute(field, method);
  Py_XDECREF(field);
  return call_and_drop(function, value ? PyTuple_Pack(2, self, value) : PyTuple_Pack(1, self));
}

/* What serves for `obj.items[i]` if the field is large, and otherwise None. */
BINDGEN_APART PyObject* stand_in_for(bindgen_entry* entry, PyObject* self) {
  PyObject* length = bindgen_enter(self, NULL, 0, NULL, entry->length);
  int is_large = length && PyLong_AsSsize_t(length) >= entry->least;
  /* The getter has the same error, under the field's name. */
  if (!succeeded(length) && PyErr_ExceptionMatches(PyExc_Exception)) drop_error();
  if (!is_large) return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
  if (!entry->stand_in) {
    PyObject* reader = from_wrappers(&bindgen_this_package, entry->element_reader);
    entry->stand_in = attribute(reader, "stand_in");
    Py_XDECREF(reader);
  }
  return entry->stand_in ? PyObject_CallFunctionObjArgs(entry->stand_in, self, NULL) : NULL;
}

PyObject* bindgen_get_field(PyObject* self, void* closure) {
  bindgen_entry* entry = closure;
  if (entry->uses_wrapper) return call_property(entry, "__get__", self, NULL);
  if (BINDGEN_RARELY(entry->length)) {
    PyObject* found = stand_in_for(entry, self);
    if (found != Py_None) return found;
    Py_DECREF(found);
  }
  return entry->is_prepared || prepare_entry(entry) ? call_bound(entry, entry->calls, &self) : NULL;
}

int bindgen_set_field(PyObject* self, PyObject* value, void* closure) {
  bindgen_entry* entry = closure;
  if (entry->uses_wrapper || entry->call_count < 2 || !value)
    return succeeded(call_property(entry, value ? "__set__" : "__delete__", self, value)) - 1;
  if (!entry->is_prepared && !prepare_entry(entry)) return -1;
  return succeeded(call_bound(entry, &entry->calls[1], (PyObject*[]){self, value})) - 1;
}

/* Lets `Class(...)` go straight to the entry of its `__init__`, past `type.__call__`. */
static PyObject* construct(PyObject* python, PyObject* const* args, size_t flagged_count,
                           PyObject* keywords) {
  const bindgen_type_data* data = data_of(python);
  PyObject* self = (PyObject*)new_wrapper(data->kind, 0);
  if (!self) return NULL;
  const bindgen_given given = {self, args, (flagged_count & (SIZE_MAX >> 1)) + 1, keywords};
  if (!succeeded(enter(data->constructor, &given))) Py_CLEAR(self);
  return self;
}
