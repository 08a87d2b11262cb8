// What every page does.


import "/edits.js";
import { on, say, show } from "/page.js";
import "/uploads.js";
import "/what_if.js";

// A page's own address need not name its run, and then a reload shows whichever is served.
const address = new URL(location);
address.searchParams.delete("run");
address.searchParams.delete("token");
history.replaceState(null, "", address);

on("input", "form[data-live]", (form) => show(new FormData(form)));
on("click", "#dismiss", () => say());
on("keydown", null, (_, event) => event.key === "Escape" && say());
on("click", "a[href='/audit']", () => say("Auditing. The first time, this embeds some pictures and may take a minute…"));
