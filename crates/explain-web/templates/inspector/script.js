// What every page does.

import { on, redrawn, say, show } from "/page.js";
import "/refit.js";
import "/teach.js";
import "/uploads.js";
import "/what_if.js";

redrawn();

on("input", "form[data-live]", (form) => show(new FormData(form)));
on("click", "#dismiss", () => say());
on("keydown", null, (_, event) => event.key === "Escape" && say());
on("click", "a[href='/audit']", () => say("Auditing. The first time, this embeds some pictures and may take a minute…"));
