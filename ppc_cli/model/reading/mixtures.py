"""How to draw from a probability that is a weighted sum of built-in distributions.

The statements that compute it run once more with each density replaced by its total, 1. What they then compute are
the weights of the components, and beside each variable that held a density stands a draw from it.
"""

from dataclasses import dataclass, replace

from ppc_cli.model.reading.facts import Facts
from ppc_cli.model.reading.inline import must_promote
from ppc_cli.model.reading.terms import ONE, Score, Term, pool, terms_of, total
from ppc_cli.model.stan.elements import declare_like, element
from ppc_cli.model.stan.flow import is_jump, subscripts
from ppc_cli.model.stan.syntax import (
    ABSENT,
    Add,
    Assign,
    Body,
    Command,
    Declare,
    Expr,
    For,
    If,
    Statement,
    While,
    call,
    literal,
    name,
    op,
    statements,
)


@dataclass(frozen=True, eq=False)
class Draw(Statement):
    into: Expr
    score: Score


@dataclass(frozen=True)
class Mixture:
    body: Body  # it assigns a draw to the one variable, and adds the log of the total probability to the other
    draw: str
    mass: str


class _NoMixture(Exception):
    pass


def as_mixture(facts: Facts, body: Body, path: Expr, *, is_discrete: bool, truncates: bool) -> Mixture | None:
    """Without `truncates`, a normaliser only counts towards the total."""
    reader = _Reader(facts, path, is_discrete, truncates)
    try:
        drawing, count = reader.statements(body, ())
    except _NoMixture:
        return None
    outer = (reader.shadow(each) for each in reader.shadows if each not in reader.declared)
    return Mixture((*outer, *drawing), reader.draw, reader.mass) if count == 1 else None


class _Reader:
    def __init__(self, facts: Facts, path: Expr, is_discrete: bool, truncates: bool) -> None:
        self.facts, self.path, self.is_discrete, self.truncates = facts, path, is_discrete, truncates
        self.draw, self.mass = facts.namer("draw"), facts.namer("log_total")
        self.shadows: dict[str, str] = {}  # each variable that holds densities → the one with its draws
        self.declared: set[str] = set()
        self._filled: list[Expr] = []

    def touches(self, expr: Expr) -> bool:
        return self.path in expr.walk() or bool(expr.names & self.shadows.keys())

    def shadow(self, variable: str) -> Declare:
        like = declare_like(self.facts.types, self.shadows[variable], self.path, as_real=not self.is_discrete)
        count = (call("size", name(variable)),) if self.facts.types.of(name(variable)).rank else ()
        declared = replace(like, dims=(*count, *like.dims))
        self.facts.types.add([declared])
        return declared

    def statements(self, body: Body, loops: Body) -> tuple[Body, int]:
        """The statements that draw, and how many densities they add to the target."""
        done: list[Statement] = []
        count = 0
        for each in body:
            if isinstance(each, Add):
                mass, drawing = self.sum_of(terms_of(self.facts, each), name(self.draw))
                done += [*drawing, *([Assign(name(self.mass), mass, "+=")] if mass.number != 0 else [])]
                count += bool(drawing)
            elif isinstance(each, Declare | Assign):
                done += self.assignment(each, loops)
            elif any(map(self.touches, each.exprs)) or is_jump(each):
                raise _NoMixture
            elif each.bodies:
                is_loop = isinstance(each, For | While)
                inner = [self.statements(one, (*loops, each) if is_loop else loops) for one in each.bodies]
                counts = {number for _, number in inner}
                if len(counts) > 1 or (is_loop and counts != {0}):
                    raise _NoMixture
                drawing_bodies = {old: new for old, (new, _) in zip(each.bodies, inner)}
                done.append(each.with_bodies(drawing_bodies.__getitem__))
                count += counts.pop()
        for position, each in reversed(list(enumerate(done))):
            if isinstance(each, Declare) and each.name in self.shadows:
                self.declared.add(each.name)
                done.insert(position + 1, self.shadow(each.name))
        return tuple(done), count

    def assignment(self, statement: Declare | Assign, loops: Body) -> list[Statement]:
        target, operator = statement.target, statement.operator
        variable, terms = target.root or "", terms_of(self.facts, Add(statement.value)) if statement.value else []
        if operator == "=" and terms and terms[0].value == target:
            operator, terms = "+=", terms[1:]
        if any(map(self.touches, subscripts(target))):
            raise _NoMixture
        if not any(self.touches(term.value) for term in terms):
            if variable in self.shadows and operator not in ("+=", "-="):
                raise _NoMixture
            return [statement]
        self._refuse_product(target, operator, loops)
        self.shadows.setdefault(variable, self.facts.namer(f"{variable}_draw"))
        self.shadow(variable)
        mass, drawing = self.sum_of(terms, self.beside(target))
        declared = [replace(statement, value=ABSENT)] if isinstance(statement, Declare) else []
        return [*declared, *drawing, *([Assign(target, mass, operator)] if operator == "=" or mass.number != 0 else [])]

    def _refuse_product(self, target: Expr, operator: str, loops: Body) -> None:
        """No entry may gain two densities."""
        types, indexes = self.facts.types, subscripts(target)
        if operator not in ("=", "+=") or types.of(target).rank or types.of(name(target.root or "")).rank > 1:
            raise _NoMixture
        if operator == "+=":
            rivals = [subscripts(other) for other in self._filled if other.root == target.root]
            is_apart = all(own and own != indexes and own[0].number and indexes[0].number for own in rivals)
            if not (is_apart and all(isinstance(loop, For) and name(loop.name) in indexes for loop in loops)):
                raise _NoMixture
        self._filled.append(target)

    def beside(self, holder: Expr) -> Expr:
        return holder.swap({name(variable): name(shadow) for variable, shadow in self.shadows.items()})

    def sum_of(self, terms: list[Term], into: Expr) -> tuple[Expr, Body]:
        """The log total of terms with at most one density among them, and how to draw from that."""
        free = [term for term in terms if not self.touches(term.value)]
        scores, others = pool(self.facts, terms if self.truncates else [term for term in terms if term not in free])
        free = [term for term in free if term in others or not self.truncates]
        others = [term for term in others if term not in free]
        masses = [term.value for term in free]
        if [each.weight for each in scores] + [each.weight for each in others] not in ([], [ONE]):
            raise _NoMixture
        if scores:
            (score,) = scores
            is_plain = score.path == self.path and score.side == "exact" and score.normalisers in (ABSENT, ONE)
            # Under a change of variable, the weights of the components would need its Jacobian.
            is_plain = is_plain and (self.is_discrete or score.variate == score.path)
            is_plain = is_plain and score.distribution.is_discrete == self.is_discrete
            if not is_plain or any(map(self.touches, score.given)):
                raise _NoMixture
            return total(masses), (Draw(into, score),)
        if not others:
            return total(masses), ()
        if others[0].is_negative:
            raise _NoMixture
        mass, drawing = self.blend(others[0].expr, into)
        return total([*masses, mass]), drawing

    def component(self, expr: Expr, into: Expr) -> tuple[Expr, Body]:
        mass, drawing = self.sum_of(terms_of(self.facts, Add(expr)), into)
        if not drawing:
            raise _NoMixture
        return mass, drawing

    def blend(self, expr: Expr, into: Expr) -> tuple[Expr, Body]:
        args = expr.args
        if expr.root in self.shadows and not self.facts.types.of(expr).rank:
            return expr, (Assign(into, self.beside(expr)),)
        if expr.kind == "op" and expr.text == "?" and not self.touches(args[0]):
            (first, then), (second, otherwise) = (self.component(arg, into) for arg in args[1:])
            return op("?", args[0], first, second), (If(args[0], then, otherwise),)
        if expr.kind != "call":
            raise _NoMixture
        if expr.text == "log_sum_exp" and len(args) == 1 and args[0].kind == "list":
            first, *rest = args[0].args
            if not rest:
                return self.component(first, into)
            return self.blend(call(expr.text, first, call(expr.text, args[0]._replace(args=tuple(rest)))), into)
        if expr.text == "log_sum_exp" and len(args) == 2:
            (first, then), (second, otherwise) = (self.component(arg, into) for arg in args)
            chosen = call("bernoulli_rng", call("inv_logit", op("-", first, second)))
            return call("log_sum_exp", first, second), (If(chosen, then, otherwise),)
        if expr.text == "log_mix" and len(args) == 3 and not self.touches(args[0]):
            (first, then), (second, otherwise) = (self.component(arg, into) for arg in args[1:])
            if first.number == second.number == 0:
                return literal(0), (If(call("bernoulli_rng", args[0]), then, otherwise),)
            sides = (op("+", call(log, args[0]), arg) for log, arg in zip(("log", "log1m"), args[1:]))
            return self.blend(call("log_sum_exp", *sides), into)
        if (expr.text, len(args)) in (("log_sum_exp", 1), ("log_mix", 2)):
            return expr, (Assign(into, self._chosen(args)),)
        function = self.facts.types.overload(expr.text, args)
        only = function.body[0] if function and len(function.body) == 1 else None
        if function is None or not isinstance(only, Command):
            raise _NoMixture
        bound = {}
        for parameter, arg in zip(function.parameters, args):
            is_promoted = must_promote(self.facts, function, parameter, arg)
            bound[name(parameter)] = op("*", Expr("literal", "1.0"), arg) if is_promoted else arg
        return self.component(only.value.swap(bound), into)

    def _chosen(self, args: tuple[Expr, ...]) -> Expr:
        """One of the draws beside a vector of densities, picked by its share of their total."""
        summed = args[-1]
        sides = summed.args if summed.kind == "op" and summed.text == "+" else (summed,)
        held = [side for side in (*args[:-1], *sides) if self.touches(side)]
        if len(held) != 1 or held[0] not in sides or held[0].root not in self.shadows:
            raise _NoMixture
        if self.facts.types.of(held[0]).rank != 1 or self.facts.types.of(summed).rank != 1:
            raise _NoMixture
        weights = call("to_vector", summed)
        if len(args) == 2:
            weights = op("+", call("log", call("to_vector", args[0])), weights)
        return element(self.facts.types, self.beside(held[0]), call("categorical_rng", call("softmax", weights)))


def components(mixture: Mixture) -> list[Score]:
    return [each.score for each in statements(mixture.body) if isinstance(each, Draw)]
