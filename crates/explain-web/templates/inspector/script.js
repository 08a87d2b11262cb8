// Every page of the inspector loads this script, which loads the others.

import { announceRedraw, on, showPage, showStatus } from "/page.js";
import "/edit_controls.js";
import "/refit.js";
import "/signs.js";
import "/teach.js";
import "/uploads.js";
import "/what_if.js";

announceRedraw();

// A form of filters applies each change at once.
on("input", "form[data-live]", (form) => showPage(new FormData(form)));

on("click", "a[href='/audit']", () => {
  showStatus("Auditing. The first time, this embeds some pictures and may take a minute…");
});
