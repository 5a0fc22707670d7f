import { render } from "preact";
import { useEffect, useState } from "preact/hooks";
import { asRefused, type Refused } from "./api.js";
import { arrive, type Credential, forget, giveUp, linkCode } from "./credential.js";
import { Notice } from "./parts.js";
import { Shell } from "./shell.js";
import { SignIn } from "./sign-in.js";
import { applyTheme } from "./theme.js";

function App() {
  const [door, setDoor] = useState<{ credential?: Credential | null; refusal?: Refused }>();
  useEffect(() => {
    const enter = () =>
      arrive().then(
        (credential) => setDoor({ credential }),
        (error) => setDoor({ refusal: asRefused(error) }),
      );
    // A link that is opened in a tab already on the console changes only the fragment.
    addEventListener("hashchange", () => linkCode() !== null && enter());
    void enter();
  }, []);
  if (!door) return <Notice title="Signing in…" />;
  const { credential, refusal } = door;
  if (!credential) return <SignIn refusal={refusal} onSignedIn={(next) => setDoor({ credential: next })} />;
  return (
    <Shell
      key={credential.secret}
      credential={credential}
      onEnded={(why) => {
        forget(credential);
        setDoor({ refusal: why });
      }}
      onSignOut={() =>
        giveUp(credential).then(
          () => setDoor({}),
          (error) => setDoor({ refusal: asRefused(error) }),
        )
      }
    />
  );
}

applyTheme();
render(<App />, document.body);
