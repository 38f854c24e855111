// Wrappers for Python's `choose` and `observe` that serve the commonest calls themselves. The
// methods' frames and conversions would double the time of a cheap round. Any call that is not
// plainly simple goes to the method, so they add no behaviour of their own.
#include "decision.hpp"
#include "ivbandit/policies/policy.hpp"

// After Python.h.
#include <structmember.h>

namespace ivbandit::bindings::shortcuts {

// What a Python policy keeps in `_route`.
struct Route {
  Policy* policy;
  py::object core, acquire, release, decision_type, labels;
};

// The policy's lock, if it was free.
class Turn {
 public:
  explicit Turn(const Route& route)
      : route_(route), held_(python_call([&] {
                               return PyObject_CallOneArg(route.acquire.ptr(), Py_False);
                             }).ptr() == Py_True) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (held_) Py_XDECREF(PyObject_CallNoArgs(route_.release.ptr()));
  }
  bool held() const { return held_; }

 private:
  const Route& route_;
  bool held_;
};

// Objects that live as long as the module.
struct Constants {
  py::handle route = PyUnicode_InternFromString("_route");
  py::handle instrument = PyUnicode_InternFromString("instrument");
  py::handle after_rewards = PyUnicode_InternFromString("_after_rewards");
  py::handle array_type = py::type::handle_of(py::array_t<double>(0));
  py::handle float64 = py::dtype::of<double>().release();
};
inline const Constants* constants = nullptr;

// False unless the object is an array that needs no cleaning, with that many axes.
inline bool read_array(py::handle object, Index axes, MatrixView& view) {
  if (!py::type::handle_of(object).is(constants->array_type)) return false;
  const auto array = py::reinterpret_borrow<py::array>(object);
  if (array.ndim() != axes || !array.dtype().is(constants->float64) ||
      (array.flags() & py::array::c_style) == 0 ||
      reinterpret_cast<std::uintptr_t>(array.data()) % alignof(double) != 0) {
    return false;
  }
  view = {static_cast<const double*>(array.data()), axes == 1 ? 1 : array.shape()[0],
          array.shape()[axes - 1]};
  return true;
}

// None, a clean flat array, or a short list of floats.
class Row {
 public:
  bool read(PyObject* object) {
    if (object == Py_None || read_array(object, 1, view_)) return true;
    if (!PyList_CheckExact(object) || PyList_GET_SIZE(object) > kLongest) return false;
    for (Index j = 0; j < PyList_GET_SIZE(object); ++j) {
      if (!PyFloat_Check(PyList_GET_ITEM(object, j))) return false;
      listed_[j] = PyFloat_AS_DOUBLE(PyList_GET_ITEM(object, j));
    }
    view_ = {listed_, 1, PyList_GET_SIZE(object)};
    return true;
  }
  MatrixView view() const { return view_; }

 private:
  static constexpr Index kLongest = 64;
  MatrixView view_;
  double listed_[kLongest];
};

// A clean table, or a number of arms, which None stands for where arms have labels.
inline bool read_actions(const Route& route, PyObject* given, Rounds& round) {
  const Index labels = PyTuple_GET_SIZE(route.labels.ptr());
  if (read_array(given, 2, round.actions)) {
    round.arms = round.actions.rows();
  } else {
    int overflow = 0;
    round.arms = given == Py_None           ? labels
                 : PyLong_CheckExact(given) ? PyLong_AsLongLongAndOverflow(given, &overflow)
                                            : 0;
    round.one_hot_columns = route.policy->action_columns();
    if (round.arms < 1 || round.arms > round.one_hot_columns) return false;
  }
  return labels == 0 || labels == round.arms;
}

// Each takes (self, arguments...), and returns a null object to pass the call on.
using Serve = py::object (*)(const Route&, PyObject* const*, Index count, PyObject* keywords);

inline py::object choose(const Route& route, PyObject* const* arguments, Index count,
                         PyObject* keywords) {
  if (keywords != nullptr) {
    if (count != 3 || PyTuple_GET_SIZE(keywords) != 1 ||
        PyTuple_GET_ITEM(keywords, 0) != constants->instrument.ptr()) {
      return {};
    }
    ++count;
  }
  Row context;
  Row instrument;
  Rounds round;
  if (count < 3 || count > 4 || !context.read(arguments[1]) ||
      !read_actions(route, arguments[2], round) || (count == 4 && !instrument.read(arguments[3])) ||
      route.policy->epoch_due()) {
    return {};
  }
  round.contexts = context.view();
  round.instruments = instrument.view();
  return to_python(route.policy->choose(round), route.decision_type, route.labels);
}

inline py::object observe(const Route& route, PyObject* const* arguments, Index count,
                          PyObject* keywords) {
  if (keywords != nullptr || count != 3 || !PyLong_CheckExact(arguments[1]) ||
      !PyFloat_Check(arguments[2])) {
    return {};
  }
  int overflow = 0;
  const Index id = PyLong_AsLongLongAndOverflow(arguments[1], &overflow);
  if (overflow != 0) return {};
  route.policy->observe(id, PyFloat_AS_DOUBLE(arguments[2]));
  if (route.policy->epoch_due())
    python_call(
        [&] { return PyObject_CallMethodNoArgs(arguments[0], constants->after_rewards.ptr()); });
  return py::none();
}

// It binds and is called like the function that it wraps.
struct Shortcut {
  PyObject base;
  vectorcallfunc call;
  PyObject* attributes;
  PyObject* method;
  Serve serve;
};

inline PyObject* call(PyObject* callable, PyObject* const* arguments, std::size_t flagged_count,
                      PyObject* keywords) {
  const auto& shortcut = *reinterpret_cast<Shortcut*>(callable);
  const Index count = PyVectorcall_NARGS(flagged_count);
  try {
    const py::object capsule = count > 0 ? py::getattr(arguments[0], constants->route) : py::none();
    if (PyCapsule_CheckExact(capsule.ptr())) {
      const auto& route = *static_cast<Route*>(PyCapsule_GetPointer(capsule.ptr(), nullptr));
      const Turn turn(route);
      if (turn.held()) {
        if (py::object result = shortcut.serve(route, arguments, count, keywords))
          return result.release().ptr();
      }
    }
    return surviving_exit(
        [&] { return PyObject_Vectorcall(shortcut.method, arguments, flagged_count, keywords); });
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const std::invalid_argument& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

inline PyObject* bind_to(PyObject* shortcut, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(shortcut)
                                                    : PyMethod_New(shortcut, instance);
}

inline py::object make_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Shortcut, call), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Shortcut, attributes), READONLY, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, nullptr, nullptr}, {}};
  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_descr_get, reinterpret_cast<void*>(bind_to)},
                                {Py_tp_members, members},
                                {Py_tp_getset, properties},
                                {}};
  static PyType_Spec spec{"ivbandit._core.Shortcut", sizeof(Shortcut), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                              Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
                              Py_TPFLAGS_DISALLOW_INSTANTIATION,
                          slots};
  return python_call([&] { return PyType_FromSpec(&spec); });
}

// A decorator. What it makes lasts as long as the class that holds it, and is never freed.
inline auto decorator(py::handle type, Serve serve) {
  return [type, serve](const py::object& method) {
    py::object made = python_call(
        [&] { return PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0); });
    auto& shortcut = *reinterpret_cast<Shortcut*>(made.inc_ref().ptr());
    shortcut.call = call;
    shortcut.method = method.inc_ref().ptr();
    shortcut.serve = serve;
    return py::module_::import("functools").attr("update_wrapper")(made, method);
  };
}

}  // namespace ivbandit::bindings::shortcuts

namespace ivbandit::bindings {

void bind_shortcuts(py::module_& module) {
  using namespace shortcuts;
  constants = new Constants();
  const py::handle type = make_type().release();
  module.def("choose_shortcut", decorator(type, choose));
  module.def("observe_shortcut", decorator(type, observe));
  module.def(
      "route",
      [](const py::object& core, const py::object& lock, const py::type& decision_type,
         const py::tuple& labels) {
        return py::capsule(new Route{core.cast<Policy*>(), core, lock.attr("acquire"),
                                     lock.attr("release"), decision_type, labels},
                           [](void* route) { delete static_cast<Route*>(route); });
      },
      py::arg("core"), py::arg("lock"), py::arg("decision_type"), py::arg("labels"));
}

}  // namespace ivbandit::bindings
