<annotation>
<filename>BloodImage_00327.jpg</filename>
<size><width>320</width><height>240</height><depth>3</depth></size>
<object><name>Platelets</name><bndbox><xmin>53</xmin><ymin>55</ymin><xmax>73</xmax><ymax>70</ymax></bndbox></object>
<object><name>Platelets</name><bndbox><xmin>166</xmin><ymin>51</ymin><xmax>190</xmax><ymax>71</ymax></bndbox></object>
</annotation>
