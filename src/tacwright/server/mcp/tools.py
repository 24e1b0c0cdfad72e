"""The tools as an agent sees them: names, arguments and descriptions."""

import inspect
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Annotated, Any, TypeVar

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import Field

from tacwright.core.errors import LeanFailure, TacwrightError
from tacwright.fill.query import HoleQuery
from tacwright.server.calls import Calls, ToolCall
from tacwright.server.mcp import looking, planned, proving, trying, verifying
from tacwright.server.mcp.results import (
    CounterexampleResult,
    DiagnosticsResult,
    GoalResult,
    LemmasResult,
    PlanResult,
    ProveResult,
    TryResult,
    VerifyResult,
)
from tacwright.server.workspace import Workspace

T = TypeVar("T")

_INSTRUCTIONS = """\
Tools that fill the holes (`sorry`s) of Lean 4 files with audited proofs. Each call reads the file \
from disk, so save edits first, and run `lake build` after changing a file that it imports. \
Start with `prove`. For a hole that it leaves, look at the goal and experiment with \
`try_tactics`, or split it into `have` steps with `prove_with_plan` and refine the step that gets \
stuck. `goal`, `diagnostics`, `search_lemmas` and `counterexample` only look; `repair` mends \
proofs with errors. To work top-down, state lemmas with `sorry` and pass `assume_sorried`. \
Only the outcome `proved` is a proof. No file changes unless you pass `write`."""

_MOST_TACTICS, _MOST_CHARACTERS = 64, 100_000


def _seconds(text: str) -> Any:
    return Field(gt=0, allow_inf_nan=False, description=text)


def _tactics(text: str) -> Any:
    return Field(default_factory=list, max_length=_MOST_TACTICS, description=text)


Tactic = Annotated[str, Field(max_length=_MOST_CHARACTERS)]
File = Annotated[str, Field(description="The path of a .lean file; best absolute.")]
Declaration = Annotated[
    str | None, Field(description="The name of the hole's declaration, with or without namespace.")
]
Line = Annotated[int | None, Field(ge=1, description="The line of the `sorry`, from 1.")]
Column = Annotated[int | None, Field(ge=0, description="The column of the `sorry`, from 0.")]
Write = Annotated[
    bool, Field(description="Put what passes the audit into the file. Later lines may then move.")
]
SearchSeconds = Annotated[
    float | None, _seconds("Seconds of search for each hole. Default: the server's, usually 20.")
]
Assume = Annotated[
    bool | None,
    Field(description="Allow lemmas that still have a `sorry`. The outcome is then `conditional`."),
]
AnyLine = Annotated[int | None, Field(ge=1, description="Any line of a declaration, from 1.")]
AnyColumn = Annotated[int | None, Field(ge=0, description="From 0. Default: its first word.")]


class Tools:
    """Each docstring is sent as the tool's description."""

    def __init__(self, workspace: Workspace, calls: Calls) -> None:
        self._workspace, self._calls = workspace, calls

    async def prove(
        self,
        context: Context,
        file: File,
        declaration: Declaration = None,
        line: Line = None,
        column: Column = None,
        timeout: SearchSeconds = None,
        write: Write = False,
        assume_sorried: Assume = None,
        hints: Annotated[
            list[Tactic] | None, Field(max_length=16, description="Lemmas or definitions to try.")
        ] = None,
        retry: Annotated[bool | None, Field(description="Repeat a search that has failed.")] = None,
    ) -> ProveResult:
        """Search for proofs of the `sorry`s in a Lean file.

        It takes all of them, or those that `declaration`, `line` and `column` pick out. Each hole
        comes back with its goal and outcome, and with its audited proof if one was found. A proof
        may not rest on a lemma that still has a `sorry`, so prove earlier lemmas first or in the
        same call, or pass `assume_sorried`. For a hole that ends in `timeout` or `exhausted`, read
        its `sketch` and `would_close`, and try `prove_with_plan`.
        """
        place = HoleQuery(declaration, line, column)
        choices = {
            "assume_sorried": assume_sorried,
            "retry": retry,
            "hint": tuple(hints or ()) or None,
        }
        return await self._run(context, proving.prove, file, place, timeout, write, **choices)

    async def repair(
        self,
        context: Context,
        file: File,
        declaration: Declaration = None,
        line: AnyLine = None,
        timeout: SearchSeconds = None,
        write: Write = False,
        assume_sorried: Assume = None,
    ) -> ProveResult:
        """Mend the proofs of a Lean file that have errors, and fill its `sorry`s.

        It takes all of them, or those of one declaration. It changes the smallest failing step that
        it can, adds missing cases and follows renamed lemmas. Statements and comments stay.
        """
        given = file, HoleQuery(declaration, line), timeout, write
        return await self._run(context, proving.repair, *given, assume_sorried=assume_sorried)

    async def goal(
        self,
        context: Context,
        file: File,
        line: Annotated[int, Field(ge=1, description="From 1.")],
        column: AnyColumn = None,
    ) -> GoalResult:
        """Show the goals at any place in a proof, as an editor does, even if the proof has errors.

        At the start of a tactic they are those before it, and at its end those after it.
        """
        return await self._run(context, looking.goal, file, line, column)

    async def diagnostics(self, context: Context, file: File) -> DiagnosticsResult:
        """List all of Lean's errors, warnings and notes for a file, with their places."""
        return await self._run(context, looking.diagnostics, file)

    async def search_lemmas(
        self,
        context: Context,
        file: File,
        name: Annotated[Tactic, Field(description="Words that the name must hold.")] = "",
        pattern: Annotated[
            Tactic, Field(description="A term with `_` or `?a`, such as `(_ ++ _).length`.")
        ] = "",
        declaration: Declaration = None,
        line: AnyLine = None,
        column: AnyColumn = None,
        limit: Annotated[int, Field(ge=1, le=200, description="The most to return.")] = 20,
        assume_sorried: Assume = None,
    ) -> LemmasResult:
        """Find lemmas among those that a file has or imports. It needs no network.

        Search by `name`, by `pattern`, or by both. A pattern may occur anywhere in a statement;
        after `⊢` it must be the conclusion. With neither, it ranks lemmas for the goal at the place
        that `declaration`, `line` and `column` pick. With a place, only earlier lemmas are found.
        """
        given = file, HoleQuery(declaration, line, column), looking.LemmaQuery(name, pattern, limit)
        return await self._run(
            context, looking.search_lemmas, *given, assume_sorried=assume_sorried
        )

    async def counterexample(
        self,
        context: Context,
        file: File,
        declaration: Declaration = None,
        line: AnyLine = None,
        column: AnyColumn = None,
        timeout: Annotated[float | None, _seconds("Seconds of testing. Default: 3.")] = None,
    ) -> CounterexampleResult:
        """Test a goal on small values, before you spend time on proving it.

        The goal is that of the `sorry` at the place, if it has one. Otherwise it is the goal before
        the tactic on `line`, or the statement of the declaration.
        """
        place = HoleQuery(declaration, line, column)
        return await self._run(context, looking.counterexample, file, place, timeout)

    async def try_tactics(
        self,
        context: Context,
        file: File,
        *,
        declaration: Declaration = None,
        line: Line = None,
        column: Column = None,
        tactics: Annotated[
            list[Tactic], _tactics("Run one after another. Each may have several lines.")
        ],
        alternatives: Annotated[
            list[Tactic], _tactics("Each is run by itself, on the goals that `tactics` leave.")
        ],
        timeout: Annotated[float | None, _seconds("Seconds for each tactic. Default: 12.")] = None,
        write: Write = False,
        assume_sorried: Assume = None,
    ) -> TryResult:
        """Run tactics at a `sorry` of a Lean file, or with no tactics list its holes and goals.

        Pick the hole by `declaration`, `line` or `column`, unless the file has only one. Each
        tactic comes back with Lean's error or the goals that it leaves. Nothing is remembered
        between calls: to go further, send the longer sequence. When no goal is left, the proof is
        audited in the file; of several alternatives, the first that passes is kept.

        `exact?` and `simp?` report what they found. `sorry` and tactics that run code are refused:
        to leave a step open, write `have h : P := ?_`.
        """
        place, asked = (
            HoleQuery(declaration, line, column),
            trying.Trials(tactics, alternatives, timeout),
        )
        return await self._run(
            context, trying.try_tactics, file, place, asked, write, assume_sorried=assume_sorried
        )

    async def prove_with_plan(
        self,
        context: Context,
        file: File,
        plan: Annotated[
            str, Field(max_length=_MOST_CHARACTERS, description="Lean text, a step on each line.")
        ],
        declaration: Declaration = None,
        line: Line = None,
        column: Column = None,
        timeout: SearchSeconds = None,
        write: Write = False,
        assume_sorried: Assume = None,
    ) -> PlanResult:
        """Prove one `sorry` from your plan: you state the steps, and the prover proves them.

        A plan is a chain of `have` statements, each of which may use those before it:

            intro n hn
            have hodd : ∃ k, n = 2 * k + 1
            obtain ⟨k, hk⟩ := hodd
            have hsq : n * n = 4 * (k * k + k) + 1 := by grind

        `intro`, `rintro`, `obtain`, `rename_i` and `by_contra` may stand between them; other
        tactics may not. A proof after `:=` is optional, and is tried first. The prover then
        derives the goal from the steps, and the joined proof is audited.

        Each step comes back with its fate. Mend a `false` one by its counterexample; before a
        `stuck` one, add smaller or more general steps, or attach a proof. Then send the whole plan
        again: steps that were proven are remembered.
        """
        place = HoleQuery(declaration, line, column)
        return await self._run(
            context,
            planned.prove_with_plan,
            file,
            place,
            plan,
            timeout,
            write,
            assume_sorried=assume_sorried,
        )

    async def verify(
        self,
        context: Context,
        file: Annotated[str | None, Field(description="The path of a .lean file.")] = None,
        code: Annotated[str | None, Field(description="A whole text, imports first.")] = None,
        header: Annotated[
            str | None, Field(description="Imports and declarations before the statement.")
        ] = None,
        formal_statement: Annotated[
            str | None, Field(description="One declaration, up to `:= by` or `:=`.")
        ] = None,
        proof: Annotated[str | None, Field(description="What follows the statement.")] = None,
        timeout: Annotated[float | None, _seconds("Seconds for the check. Default: 60.")] = None,
        against: Annotated[
            str | None, Field(description="The task that `file` solves: a path or a git revision.")
        ] = None,
        assume_sorried: Assume = None,
    ) -> VerifyResult:
        """Audit finished Lean proofs, more strictly than compiling them does.

        Give `file`; or `code`; or `formal_statement` and `proof`, with any `header`, which also
        checks that the proof is of that very statement. `valid` means that there is no error, that
        the kernel accepts every declaration, and that none rests on a `sorry` or on an axiom other
        than `propext`, `Classical.choice` and `Quot.sound`. Text that is not in a file may import
        from the server's project, and may not run code, as `#eval` and `run_tac` do.

        With `against`, `file` may be a folder, and must also prove the original's very statements,
        over the same definitions.
        """
        named = {
            "file": file,
            "code": code,
            "header": header,
            "formal_statement": formal_statement,
            "proof": proof,
        }
        # Some agents send an empty string for each argument that they do not use.
        fields = {name: text for name, text in named.items() if text}
        if against and (assume_sorried or set(fields) != {"file"}):
            raise ToolError("`against` goes with `file` alone, and not with `assume_sorried`")
        if against:
            return await self._run(context, verifying.compare, file, against, timeout)
        return await self._run(
            context, verifying.verify, fields, timeout, assume_sorried=assume_sorried
        )

    async def _run(
        self, context: Context, tool: Callable[..., Awaitable[T]], *given: object, **choices: object
    ) -> T:
        """Those of `choices` that are not None override the server's settings."""

        def work(call: ToolCall) -> Awaitable[T]:
            call.choices = {name: value for name, value in choices.items() if value is not None}
            return tool(self._workspace, call, *given)

        try:
            return await self._calls.run(work, context.report_progress)
        except TacwrightError as error:
            raise ToolError(str(error)) from None
        except LeanFailure as error:
            raise ToolError(f"Lean gave no answer, which is no verdict: {error}") from None


class _McpServer(MCPServer[None]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[None, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Refuses unknown arguments: were a misspelt `line` ignored, every hole would be filled."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                raise ToolError(f"{name} has no `{unknown[0]}`; it takes {', '.join(known)}")
        return await super().call_tool(name, arguments, context)


def make_server(workspace: Workspace, calls: Calls) -> MCPServer[None]:
    server = _McpServer(
        "tacwright", instructions=_INSTRUCTIONS, version=version("tacwright"), log_level="WARNING"
    )
    tools = Tools(workspace, calls)
    readers = tools.verify, tools.goal, tools.diagnostics, tools.search_lemmas, tools.counterexample
    for tool in (tools.prove, tools.try_tactics, tools.prove_with_plan, tools.repair, *readers):
        hints = ToolAnnotations(
            read_only_hint=tool in readers, destructive_hint=False, open_world_hint=False
        )
        server.add_tool(tool, description=inspect.getdoc(tool), annotations=hints)
    return server
