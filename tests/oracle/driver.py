"""Use a sample program as its users would: one function, called with one question after another."""

import asyncio
import importlib
import inspect

# One list for each process. They differ in length and topic, for programs that branch on those.
QUESTIONS = (
    (
        "Where is my parcel?",
        "I would like a refund, because the kettle that came on Monday does not switch off.",
        "Do you open on Sundays?",
        "Which of the two blue jackets is warmer, and can I still change the size afterwards?",
    ),
    (
        "Can I pay by invoice?",
        "The lamp was broken when it arrived, so please send a refund or else a new one.",
        "Is the ladder in stock again?",
        "How long does delivery to the islands take if I order before noon on a Friday?",
    ),
)
SETTINGS = {"unit": "celsius", "target": 20, "night": 16, "away": False, "zones": ["hall", "loft"]}


def drive(module_name, function_name, process):
    module = importlib.import_module(module_name)
    function = getattr(module, function_name) if function_name else _last_function(module)
    if function is None:
        return  # a script, which has done its work on import
    for arguments in _calls(function, QUESTIONS[process]):
        result = function(**arguments)
        if inspect.iscoroutine(result):
            asyncio.run(result)


def _last_function(module):
    functions = [value for value in vars(module).values() if inspect.isfunction(value)]
    own = [function for function in functions if function.__module__ == module.__name__]
    return own[-1] if own else None


def _calls(function, questions):
    """A parameter's name picks its argument. A function that takes all questions is called once."""
    parameters = inspect.signature(function).parameters.values()
    names = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    whole = {
        "questions": list(questions),
        "sites": list(questions),
        "batches": [question.split() for question in questions],
    }
    for turn, question in enumerate(questions):
        known = {**whole, "settings": _reordered(SETTINGS, turn)}
        yield {name: known.get(name, question) for name in names}
        if whole.keys() & names:
            return


def _reordered(mapping, turn):
    items = list(mapping.items())
    return dict(items[turn:] + items[:turn])
