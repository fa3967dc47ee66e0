/* The end of Python's ownership. See `_runtime/objects/transfer.py`, which words the refusals. */
#pragma once
#include "frame.h"

/* Besides this argument's own. Borrowers do not count, since they can be closed instead. */
static int has_other_uses(const bindgen_hold* hold) {
  return hold->uses > 1 + (hold->borrowers ? PyDict_Size(hold->borrowers) : 0);
}

static int is_free_to_hand_over(PyObject* value) {
  const bindgen_hold* hold = is_wrapper(value) ? ((bindgen_object*)value)->hold : NULL;
  return hold && !has_other_uses(hold) &&
         (!hold->shared || bindgen_this_package.cpp->is_sole_owner(hold->target));
}

/* For some items of a frame whose uses have begun. */
BINDGEN_APART int check_hand_overs(bindgen_frame* frame, Py_ssize_t start, Py_ssize_t end) {
  for (Py_ssize_t place = start; place < end; place++) {
    bindgen_token* token = (bindgen_token*)frame->items[place].object;
    if (is_token((PyObject*)token) && token->role == BINDGEN_HAND_OVER &&
        !is_free_to_hand_over(token->target) &&
        !succeeded(
            call_helper("objects.transfer", "check_hand_overs", Py_BuildValue("([O])", token))))
      return 0;
  }
  return 1;
}

/* Runs when native code has taken the object. */
BINDGEN_APART int hand_over(PyObject* value) {
  bindgen_object* wrapper = (bindgen_object*)value;
  if (!is_wrapper(value))
    return succeeded(call_helper("objects.transfer", "hand_over", PyTuple_Pack(1, value)));
  int done = close_borrowers(wrapper);
  bindgen_hold* hold = wrapper->hold;
  if (!hold) return done;
  hold->destroy = NULL;
  if (hold->shared) bindgen_this_package.cpp->disown_shared(hold->target);
  wrapper->hold = NULL;
  runtime.state->closings++;
  if (wrapper->link) {
    done = done && keep_new(hold_of_token((bindgen_token*)wrapper->link), Py_NewRef(Py_None),
                            Py_BuildValue("[OO]", wrapper, hold));
  } else {
    wrapper->pointer = 0;
    done = done && (!hold->needs || keep_new((bindgen_hold*)runtime.forever,
                                             PyLong_FromVoidPtr(hold), Py_BuildValue("[O]", hold)));
  }
  Py_DECREF((PyObject*)hold);
  return done;
}

/* `value` is the argument of the function that a `free` rule names. */
BINDGEN_APART int check_release(PyObject* value) {
  bindgen_object* wrapper = (bindgen_object*)value;
  if (is_wrapper(value) && !(wrapper->hold && has_other_uses(wrapper->hold)))
    return close_borrowers(wrapper);
  return succeeded(call_helper("objects.transfer", "check_release", PyTuple_Pack(1, value)));
}

BINDGEN_APART int finish_release(PyObject* value) {
  bindgen_object* wrapper = (bindgen_object*)value;
  if (!is_wrapper(value))
    return succeeded(call_helper("objects.transfer", "finish_release", PyTuple_Pack(1, value)));
  if (wrapper->hold) wrapper->hold->destroy = NULL;
  return close_wrapper(wrapper);
}
