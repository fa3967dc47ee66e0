/* Finds the container of an object that a callback is lent. See `_runtime/objects/offers.py`. */
#pragma once
#include "targets.h"

/* While the result lives, what callbacks are lent may be an element of `owner`. */
BINDGEN_APART PyObject* offer_elements(PyObject* owner, uintptr_t start,
                                       const bindgen_watch_plan* plan) {
  bindgen_watch* offer = list_watch(OFFERS, start, plan);
  if (offer) offer->owner = Py_NewRef(owner);
  return (PyObject*)offer;
}

/* For an object that a callback is lent: None, or its container's watch and that one's `owner`. */
static PyObject* offered_watch(uintptr_t address, PyObject** owner) {
  bindgen_watch* offer = watch_from(*bucket_of(OFFERS), OFFERS);
  for (; offer; offer = watch_from(offer->known.next, OFFERS)) {
    if (!is_wrapper(offer->owner) || !is_open((bindgen_object*)offer->owner)) continue;
    PyObject* watch = planned_watch(*owner = offer->owner, offer->start, offer->plan, address);
    if (watch != Py_None) return watch;
    Py_DECREF(watch);
  }
  Py_RETURN_NONE;
}

/* These two serve the Python wrappers. */
static PyObject* new_offer(PyObject* module, PyObject* const* args, Py_ssize_t count) {
  const bindgen_watch_plan* plan = watch_plan_of(args[2]);
  return plan ? offer_elements(args[0], word_of(args[1]), plan) : NULL;
}

static PyObject* offered_lenders(PyObject* module, PyObject* address) {
  PyObject *owner, *watch = offered_watch(word_of(address), &owner);
  if (watch != Py_None) return watch ? Py_BuildValue("(ON)", owner, watch) : NULL;
  Py_DECREF(watch);
  return PyTuple_New(0);
}
