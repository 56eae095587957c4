/* profile --html: one page that needs no other file and no script. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/output.h"
#include "cli/show.h"

enum { WIDTH = 860, HEIGHT = 420, LEFT = 70, RIGHT = 20, TOP = 20, BOTTOM = 50 };

static const char style[] =
    ":root{color-scheme:light dark}body{font:15px/1.45 system-ui,sans-serif;max-width:76rem;margin:2rem auto;padding:0 "
    "1rem}"
    "h2{font:600 15px ui-monospace,monospace;margin:2rem 0 .3rem}p{margin:.3rem 0;opacity:.8}"
    "table{border-collapse:collapse;width:100%;font-size:13px}td,th{padding:2px "
    "8px;text-align:right;white-space:nowrap}"
    "th{border-bottom:1px solid #888}.t{text-align:left}td.t{font-family:ui-monospace,monospace;white-space:normal}"
    ".bar{width:9rem}.bar div{height:10px;background:#2a7ab9}.bad{color:#d33}"
    "svg{width:100%;max-width:860px;font-size:12px}text{fill:currentColor}.grid{stroke:#8884}"
    ".roof{stroke:#d9822b;stroke-width:2;fill:none}circle{fill:#2a7ab9}a text{fill:#fff;font-size:10px}";

static void put_text(FILE *page, const char *text) {
    for (; *text; text++) {
        if (strchr("<>&\"'", *text)) fprintf(page, "&#%d;", *text);
        else fputc(*text, page);
    }
}

/* Decades on each axis: of flops for each byte, and of TFLOP/s. */
typedef struct plot {
    double x_low, x_high, y_low, y_high;
    double peak_tflops, terabytes_per_second;
} plot;

static double best_seconds(const ranked_problem *p) { return p->count > 0 ? p->candidates[0].measured_seconds : 0; }

/* A transpose has no arithmetic; it is drawn as if it had a little. */
static double intensity(const ranked_problem *p) { return fmax(p->info.flops / p->info.bytes, 0.01); }
static double tflops(const ranked_problem *p) { return intensity(p) * p->info.bytes / best_seconds(p) / 1e12; }

static double x_of(const plot *p, double decade) {
    return LEFT + (decade - p->x_low) / (p->x_high - p->x_low) * (WIDTH - LEFT - RIGHT);
}
static double y_of(const plot *p, double decade) {
    return TOP + (p->y_high - decade) / (p->y_high - p->y_low) * (HEIGHT - TOP - BOTTOM);
}

static plot fit_plot(const tw_device_info *device, const ranked_problem *problems, size_t count) {
    plot p = {INFINITY, -INFINITY, INFINITY, -INFINITY, 0, device->bytes_per_second / 1e12};
    for (const ranked_problem *problem = problems; problem < problems + count; problem++) {
        if (best_seconds(problem) == 0) continue;
        p.x_low = fmin(p.x_low, log10(intensity(problem)));
        p.x_high = fmax(p.x_high, log10(intensity(problem)));
        p.y_low = fmin(p.y_low, log10(tflops(problem)));
        p.peak_tflops = fmax(p.peak_tflops, tflops(problem));
    }
    const double ridge = log10(p.peak_tflops / p.terabytes_per_second);
    p.x_low = floor(fmin(p.x_low, ridge) - 0.2);
    p.x_high = ceil(fmax(p.x_high, ridge) + 0.2);
    p.y_low = floor(fmin(p.y_low - 0.1, p.x_low + log10(p.terabytes_per_second)));
    p.y_high = ceil(log10(p.peak_tflops) + 0.1);
    return p;
}

static void put_axes(FILE *page, const plot *p) {
    for (int decade = (int)p->x_low; decade <= (int)p->x_high; decade++)
        fprintf(page, "<path class=grid d='M%.1f %dV%d'/><text x=%.1f y=%d text-anchor=middle>%g</text>",
                x_of(p, decade), TOP, HEIGHT - BOTTOM, x_of(p, decade), HEIGHT - BOTTOM + 16, pow(10, decade));
    for (int decade = (int)p->y_low; decade <= (int)p->y_high; decade++)
        fprintf(page, "<path class=grid d='M%d %.1fH%d'/><text x=%d y=%.1f text-anchor=end>%g</text>", LEFT,
                y_of(p, decade), WIDTH - RIGHT, LEFT - 6, y_of(p, decade) + 4, pow(10, decade));
    fprintf(page,
            "<text x=%d y=%d text-anchor=middle>FLOP for each byte</text>"
            "<text transform='translate(14 %d) rotate(-90)' text-anchor=middle>TFLOP/s</text>",
            (WIDTH + LEFT) / 2, HEIGHT - 10, (HEIGHT - BOTTOM) / 2);
}

static void put_roofline(FILE *page, const tw_device_info *device, const ranked_problem *problems, size_t count) {
    const plot p = fit_plot(device, problems, count);
    if (p.peak_tflops == 0) return;
    fprintf(page, "<svg viewBox='0 0 %d %d' role=img aria-label=Roofline>", WIDTH, HEIGHT);
    put_axes(page, &p);
    const double slope = log10(p.terabytes_per_second), roof = log10(p.peak_tflops);
    fprintf(page, "<path class=roof d='M%.1f %.1fL%.1f %.1fH%d'/>", x_of(&p, p.x_low), y_of(&p, p.x_low + slope),
            x_of(&p, roof - slope), y_of(&p, roof), WIDTH - RIGHT);
    for (size_t i = 0; i < count; i++) {
        if (best_seconds(&problems[i]) == 0) continue;
        const double x = x_of(&p, log10(intensity(&problems[i]))), y = y_of(&p, log10(tflops(&problems[i])));
        fprintf(page, "<a href='#p%zu'><title>", i + 1);
        put_text(page, problems[i].text);
        fprintf(page, "</title><circle cx=%.1f cy=%.1f r=9 /><text x=%.1f y=%.1f text-anchor=middle>%zu</text></a>", x,
                y, x, y + 3.5, i + 1);
    }
    fprintf(
        page,
        "</svg><p>The slope is the cost model's %.0f GB/s of memory bandwidth. The roof is the best rate on this page, "
        "%.3g TFLOP/s. Each point is a problem on its fastest instance; a transpose counts as 0.01 FLOP a byte.</p>",
        p.terabytes_per_second * 1e3, p.peak_tflops);
}

static void put_row(FILE *page, const ranked_problem *problem, size_t index) {
    const tw_candidate *c = &problem->candidates[index];
    const double seconds = c->measured_seconds;
    if (c->fault) {
        fputs("<tr class=bad><td colspan=5 class=t>", page);
        put_text(page, c->fault);
    } else {
        fprintf(page, "<tr><td>%zu<td>%s<td>%.3f<td>%.1f<td class=bar><div style='width:%.0f%%'></div>", index + 1,
                show_seconds(seconds).text, problem->info.flops / seconds / 1e12, problem->info.bytes / seconds / 1e9,
                100 * best_seconds(problem) / seconds);
    }
    fputs("<td class=t>", page);
    put_text(page, tw_instance_name(c->instance));
    fputs("<td class=t>", page);
    put_text(page, c->choice);
    fputc('\n', page);
}

static void put_ranking(FILE *page, const ranked_problem *problem, size_t number) {
    fprintf(page, "<h2 id=p%zu>%zu. ", number, number);
    put_text(page, problem->text);
    fprintf(page,
            "</h2><p>%.4g GFLOP, %s</p><table><tr><th>#<th>Time<th>TFLOP/s<th>GB/s<th class=t>Speed<th class=t>Instance"
            "<th class=t>Choice\n",
            problem->info.flops / 1e9, show_bytes(problem->info.bytes).text);
    for (size_t i = 0; i < problem->count; i++)
        if (problem->candidates[i].fault || problem->candidates[i].measured_seconds > 0) put_row(page, problem, i);
    fputs("</table>\n", page);
}

int write_page(const char *path, const tw_device_info *device, const ranked_problem *problems, size_t count) {
    char *text = NULL;
    size_t length = 0;
    FILE *page = open_memstream(&text, &length);
    if (page) {
        fprintf(page,
                "<!doctype html><html lang=en><meta charset=utf-8><meta name=viewport content='width=device-width'>"
                "<title>Tilewright profile</title><style>%s</style><h1>Tilewright profile</h1><p>",
                style);
        put_text(page, device->model);
        fputs(", ", page);
        put_text(page, device->arch);
        fprintf(page, ", %" PRId64 " units. Tilewright %s. Every time is of a checked result.</p>\n", device->units,
                tw_version());
        put_roofline(page, device, problems, count);
        for (size_t i = 0; i < count; i++) put_ranking(page, &problems[i], i + 1);
    }
    bool whole = page && !ferror(page);
    if (page && fclose(page) != 0) whole = false;
    if (!whole) perror("tilewright: cannot make the page");
    const int status = whole ? write_output(path, text, length) : EXIT_FAILED;
    free(text);
    return status;
}
