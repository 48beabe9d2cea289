"""What is known of a program's variables before its likelihood is read."""

from collections.abc import Iterable, Sequence

from ppc_cli.errors import InputError
from ppc_cli.model.stan.elements import RESHAPES
from ppc_cli.model.stan.flow import CONTENT, CUTS, Flow, Use
from ppc_cli.model.stan.syntax import Assign, Body, Declare, Expr, Namer, Place, Tree, name, statements
from ppc_cli.model.stan.types import Types

_MOVES = (*RESHAPES, "to_matrix", "to_array_2d", *CUTS)
_JOINS = ("append_row", "append_col", "append_array")


class Unreadable(InputError):
    """The likelihood cannot be read. The message gives the line and the reason."""


def unreadable(place: Place, reason: str) -> Unreadable:
    return Unreadable(f"{place}: {reason}")


def moved(expr: Expr) -> Sequence[Expr] | None:
    """The arguments whose entries this only rearranges, or None if it computes new ones."""
    if expr.kind == "index" or (expr.kind, expr.text) == ("op", "'") or (expr.kind == "call" and expr.text in _MOVES):
        return expr.args[:1]
    if (expr.kind == "list" and expr.text != "(") or (expr.kind == "call" and expr.text in _JOINS):
        return expr.args
    is_repeated_number = expr.text.startswith("rep_") and expr.args and not expr.args[0].names
    is_filler = expr.kind == "call" and (is_repeated_number or expr.text.startswith("zeros_"))
    return () if is_filler or expr.number is not None else None


def moved_from(expr: Expr) -> set[str] | None:
    """The variables whose entries the expression holds unchanged, or None if it computes any."""
    if expr.kind == "name":
        return {expr.text}
    if (args := moved(expr)) is None:
        return None
    found = [moved_from(arg) for arg in args]
    return None if None in found else {variable for each in found for variable in each or ()}


class Facts:
    def __init__(self, tree: Tree, setup: Body, namer: Namer) -> None:
        self.tree, self.setup = tree, setup  # `transformed data`
        self.inputs, self.parameters = tree.declared("data"), tree.declared("parameters")
        self.fixed = self.inputs | tree.declared("transformed data")
        self.namer, self.types = namer, Types(tree.functions)
        self.own_variates: list[Expr] = []  # what the program gives densities of its own
        self.types.add(tree.block("data") + setup + tree.block("parameters"))

    def follow(self, body: Body) -> None:
        """`body` is the transformed parameters and the model, as they now stand."""
        everything = self.tree.block("data") + self.setup + self.tree.block("parameters") + body
        self.types.add(body)
        self.flow = Flow(everything, self.fixed)
        self.declared = {each.name: each for each in statements(everything) if isinstance(each, Declare)}
        changed = [each for each in statements(everything) if isinstance(each, Assign) and each.operator != "="]
        self._changed = {variable for each in changed for variable in each.assigns}

    def parameters_in(self, *exprs: Expr) -> set[str]:
        return self.flow.reach(exprs, CONTENT) & self.parameters.keys()

    def inputs_in(self, *exprs: Expr, how: Use = Use.VALUE) -> set[str]:
        return self.flow.reach(exprs, how) & self.inputs.keys()

    def is_copy(self, variable: str) -> bool:
        """Whether it only ever holds entries of other variables."""
        values = self.flow.values[variable]
        return bool(values) and variable not in self._changed and None not in map(moved_from, values)

    def origins(self, expr: Expr) -> set[str]:
        """The data whose entries the expression holds unchanged: inputs, or variables computed from inputs."""
        found, pending = set(), list(moved_from(expr) or ())
        while pending:
            if (variable := pending.pop()) not in found:
                found.add(variable)
                values = self.flow.values[variable] if self.is_copy(variable) else []
                pending += [each for value in values for each in moved_from(value) or ()]
        return {each for each in found if not self.is_copy(each) and self._is_data(name(each))}

    def _is_data(self, variable: Expr) -> bool:
        return bool(self.inputs_in(variable, how=Use.VALUE | Use.PICK)) and not self.parameters_in(variable)

    def holders(self, sources: Iterable[str]) -> set[str]:
        """The sources, and every variable that holds copies of their entries."""
        wanted = set(sources)
        return {each for each in self.declared if self.origins(name(each)) & wanted}
