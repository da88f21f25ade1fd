"""The Grafana dashboard. After a change, run `python deploy/grafana/dashboard.py`."""

from pathlib import Path
from typing import Final

from grafana_foundation_sdk.builders import dashboard, heatmap, prometheus, stat, timeseries
from grafana_foundation_sdk.builders.common import (
    ReduceDataOptions,
    StackingConfig,
    VizLegendOptions,
    VizTooltipOptions,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    VariableOption,
    VariableRefresh,
    VariableSort,
)
from grafana_foundation_sdk.models.heatmap import HeatmapColorMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

JSON_FILE: Final = Path(__file__).with_name("dashboards") / "tactful.json"
_SOURCE: Final = common.DataSourceRef(type_val="prometheus", uid="${datasource}")


def series(metric: str, *matchers: str) -> str:
    # The server is a job of its own, and its row shows it beside any group of workers.
    job = 'job="$server_job"' if metric.startswith("http_") else 'job="$job"'
    return f"tactful_{metric}{{" + ", ".join([job, *matchers]) + "}"


def rate(metric: str, *matchers: str, by: str = "") -> str:
    total = f"sum by ({by}) " if by else "sum"
    return f"{total}(rate({series(metric, *matchers)}[$__rate_interval]))"


def query(expression: str, legend: str, ref_id: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expression).legend_format(legend).ref_id(ref_id)


def graph(title: str, meaning: str, unit: str, lines: dict[str, str]) -> timeseries.Panel:
    """A third of a row. `lines` maps each legend to its query."""
    panel = timeseries.Panel().title(title).description(meaning).datasource(_SOURCE)
    for number, (legend, expression) in enumerate(lines.items()):
        panel.with_target(query(expression, legend, chr(ord("A") + number)).range())
    tooltip = VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI)
    panel.legend(VizLegendOptions().show_legend(True)).tooltip(tooltip)
    return panel.unit(unit).min(0).span(8).height(8)


def stacked(panel: timeseries.Panel) -> timeseries.Panel:
    return panel.stacking(StackingConfig().mode(common.StackingMode.NORMAL)).fill_opacity(40)


def figure(title: str, meaning: str, expression: str, legend: str = "") -> stat.Panel:
    return (
        stat.Panel()
        .title(title)
        .description(meaning)
        .datasource(_SOURCE)
        .with_target(query(expression, legend).instant())
        .reduce_options(ReduceDataOptions().calcs(["lastNotNull"]))
        .color_mode(common.BigValueColorMode.NONE)
        .graph_mode(common.BigValueGraphMode.NONE)
        .unit("short")
        .span(4)
        .height(4)
    )


def versions(kind: str) -> stat.Panel:
    return figure(
        f"{kind.capitalize()} version",
        f"Instances on each {kind}. There are two only during a roll-out.",
        f"count by ({kind}) ({series(f'{kind}_info')})",
        "{{" + kind + "}}",
    ).text_mode(common.BigValueTextMode.VALUE_AND_NAME)


def score_heatmap() -> heatmap.Panel:
    buckets = rate("off_score_bucket", 'language="$language"', by="le")
    colors = heatmap.HeatmapColorOptions().mode(HeatmapColorMode.SCHEME).scheme("Oranges")
    return (
        heatmap.Panel()
        .title("OFF scores: $language")
        .description("Posts a second in each tenth of the score. A moving band is drift.")
        .datasource(_SOURCE)
        .with_target(query(buckets, "{{le}}").format(PromQueryFormat.HEATMAP).range())
        .calculate(False)
        .color(colors.steps(64).exponent(0.5))
        .max_data_points(60)
        .repeat("language")
        .repeat_direction("h")
        .max_per_row(6)
        .span(24)
        .height(8)
    )


def rows() -> dict[str, list[timeseries.Panel | stat.Panel | heatmap.Panel]]:
    # While a partition moves, two workers report it.
    lag = f"max by (partition) ({series('consumer_lag_records')})"
    posts, scored = rate("posts_total"), 'status="scored"'
    latency = rate("latency_seconds_bucket", by="le")
    request_time = rate("http_request_seconds_bucket", by="api, le")
    batch = f"{rate('batch_size_posts_sum')} / {rate('batch_size_posts_count')}"
    hits = rate("cache_hits_total")
    return {
        "Now": [
            figure("Posts a second", "Verdicts delivered.", posts),
            figure("Lag", "Input records that the group has not committed.", f"sum({lag})"),
            figure("Workers", "Workers with a model loaded.", f"count({series('model_info')})"),
            figure(
                "Partitions held",
                "It should equal the input topic's number of partitions.",
                f"sum({series('assigned_partitions')})",
            ),
            versions("model"),
            versions("policy"),
        ],
        "Flow": [
            graph(
                "Throughput",
                "Input records finished and verdicts confirmed, a second.",
                "short",
                {"records": rate("records_total"), "posts": posts},
            ),
            graph(
                "Lag by partition", "Records not yet committed.", "short", {"{{partition}}": lag}
            ),
            graph(
                "Age of the oldest waiting post",
                "By the record's timestamp, among records that are fetched but not finished.",
                "s",
                {"oldest": f"max({series('oldest_waiting_age_seconds')})"},
            ),
            graph(
                "Latency",
                "From the input record's timestamp to the confirmation of its verdict.",
                "s",
                {f"p{p}": f"histogram_quantile({p / 100}, {latency})" for p in (50, 95, 99)},
            ),
            stacked(
                graph(
                    "Time per stage",
                    "Seconds spent in each stage, every second. The widest band is the bottleneck;"
                    " queue is the wait for the model.",
                    "s",
                    {"{{stage}}": rate("stage_seconds_sum", by="stage")},
                )
            ),
            graph(
                "Batch fill",
                "Mean batch against the batch limit. Near 100%, there is no spare capacity.",
                "percentunit",
                {"fill": f"{batch} / avg({series('batch_limit_records')})"},
            ),
        ],
        "Labels": [
            stacked(
                graph(
                    "Posts by language",
                    "Scored posts a second.",
                    "short",
                    {"{{language}}": rate("posts_total", scored, by="language")},
                )
            ),
            graph(
                "OFF rate",
                "The share of each language's scored posts that is offensive.",
                "percentunit",
                {
                    "{{language}}": rate("posts_total", 'label="OFF"', by="language")
                    + f" / ({rate('posts_total', scored, by='language')} > 0)"
                },
            ).max_data_points(60),
            graph(
                "Unjudged share",
                "Posts with no label: an unsupported language, cut short by the source, or empty.",
                "percentunit",
                {
                    "{{status}}": rate("posts_total", 'status!="scored"', by="status")
                    + f" / scalar({posts})"
                },
            ).max_data_points(60),
            graph(
                "Flags by category",
                "Posts a second at or over a category's threshold. A post can have several.",
                "short",
                {"{{category}}": rate("flags_total", by="category")},
            ),
            stacked(
                graph(
                    "Actions",
                    "Posts a second that the policy allows, sends to review or blocks.",
                    "short",
                    {"{{action}}": rate("actions_total", by="action")},
                )
            ),
            graph(
                "Broken policy",
                "1 while an instance cannot use its policy file, and keeps the policy before it.",
                "short",
                {"{{instance}}": series("policy_broken")},
            ),
            score_heatmap(),
        ],
        "Faults": [
            graph(
                "Dead letters by reason",
                "Records a second that could not be read.",
                "short",
                {"{{reason}}": rate("dead_letters_total", by="reason")},
            ).span(6),
            graph(
                "Skips by reason",
                "Records a second that hold no post, or that --only leaves out.",
                "short",
                {"{{reason}}": rate("skips_total", by="reason")},
            ).span(6),
            graph(
                "Rebalances and refused commits",
                "Each a minute. After a refused commit, some posts are labelled twice.",
                "short",
                {
                    "rebalances": f"60 * {rate('rebalances_total')}",
                    "refused commits": f"60 * {rate('commit_failures_total')}",
                },
            ).span(6),
            graph(
                "Expired records and rewinds",
                "Input that Kafka deleted unread, and partitions read again, since each start.",
                "short",
                {
                    "expired": f"sum({series('expired_records_total')})",
                    "rewinds": f"sum({series('rewinds_total')})",
                },
            ).span(6),
        ],
        "HTTP server": [
            graph(
                "Requests by API",
                "Requests answered a second.",
                "short",
                {"{{api}}": rate("http_requests_total", by="api")},
            ).span(6),
            graph(
                "Refusals and errors",
                "Answers other than 200, a second. 429 means that the queue was full.",
                "short",
                {"{{code}}": rate("http_requests_total", 'code!="200"', by="code")},
            ).span(6),
            graph(
                "Request time",
                "From a request's last byte to its answer.",
                "s",
                {
                    f"p{p} {{{{api}}}}": f"histogram_quantile({p / 100}, {request_time})"
                    for p in (50, 99)
                },
            ).span(6),
            graph(
                "Connections and queue",
                "Open connections, and requests that wait for the model.",
                "short",
                {
                    "connections": f"sum({series('http_connections')})",
                    "queued requests": f"sum({series('http_queue_requests')})",
                },
            ).span(6),
        ],
        "Resources": [
            graph(
                "CPU",
                "Cores in use.",
                "short",
                {"{{instance}}": rate("process_cpu_seconds_total", by="instance")},
            ).span(6),
            graph(
                "Memory",
                "Resident memory of all of a worker's processes.",
                "bytes",
                {"{{instance}}": series("process_resident_memory_bytes")},
            ).span(6),
            graph(
                "GPU memory",
                "What the model holds; 0 on a CPU.",
                "bytes",
                {"{{instance}}": series("gpu_memory_bytes")},
            ).span(6),
            graph(
                "Cache hit rate",
                "Posts whose text was scored recently, such as reposts.",
                "percentunit",
                {"hits": f"{hits} / ({hits} + {rate('cache_misses_total')})"},
            ).span(6),
        ],
    }


def label_variable(name: str, label: str, source: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .datasource(_SOURCE)
        .query(f"label_values({source}, {label})")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.ALPHABETICAL_ASC)
    )


def render() -> str:
    board = (
        dashboard.Dashboard("tactful")
        .uid("tactful")
        .tags(["tactful"])
        .time("now-15m", "now")
        .refresh("10s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(label_variable("job", "job", "tactful_model_info"))
        .with_variable(label_variable("server_job", "job", "tactful_http_connections"))
        .with_variable(
            label_variable("language", "language", series("off_score_count", 'language!="other"'))
            .multi(True)
            .include_all(True)
            .current(VariableOption(text="All", value="$__all"))
        )
    )
    for row_number, (title, panels) in enumerate(rows().items(), 1):
        board.with_row(dashboard.Row(title).id(100 * row_number))
        for number, panel in enumerate(panels, 1):
            board.with_panel(panel.id(100 * row_number + number))
    return JSONEncoder(indent=2, sort_keys=True).encode(board.build()) + "\n"


if __name__ == "__main__":
    JSON_FILE.write_text(render())
